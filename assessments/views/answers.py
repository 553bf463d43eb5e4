"""Saving a draft's answers and outside claims."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST

from assessments.forms.answers import ClaimForm, OpenQuestionsForm
from assessments.models import Assessment
from assessments.presenters.open_questions import open_questions, suggestions
from assessments.presenters.revision import RevisionPresenter
from assessments.services import answers, shown
from assessments.services.conflicts import Shown, as_seen, etag
from assessments.services.drafts import working_draft
from assessments.views.autosave import saved_response
from assessments.views.decorators import assessment_view, posted_etag, requirement_url
from checklists.content import Claim
from checklists.situation import Situation
from fieldkit.errors import UserError
from teams.models import Member, Role

STILL_OPEN = "still-open"  # in place of a question's id, which has no hyphen: all that are left, on one page


@assessment_view(Role.LEAD)
def save_answer(request: HttpRequest, member: Member, assessment: Assessment, question: str) -> HttpResponse:
    if question == STILL_OPEN:
        return _answer_open_questions(request, member, assessment)
    if request.method != "POST":
        return HttpResponseNotAllowed(["POST"])
    text = ",".join(request.POST.getlist("value"))
    with _about_the_same_run(request, member, assessment, [question]):
        draft = answers.save_answer(member, assessment.pk, question, text, posted_etag(request), timezone.now())
    number = draft.revision.checklist.requirement_asking[question].number
    seen = etag(draft.content.answer(question))
    return saved_response(request, member, assessment, draft, number=number, seen=seen, anchor=f"question-{question}")


@contextmanager
def _about_the_same_run(
    request: HttpRequest, member: Member, assessment: Assessment, question_ids: Collection[str]
) -> Iterator[None]:
    """An answer about a run, such as its bill, is saved only while that run still counts."""

    def counted(kind: str, locked: Assessment) -> Shown:
        draft = working_draft(locked)
        return shown.counted_run(Situation(draft.checklist, draft.content, timezone.now()), kind)

    questions = working_draft(assessment).checklist.questions.values()
    with ExitStack() as checks:
        for kind in {question.about for question in questions if question.about and question.id in question_ids}:
            seen = request.POST.get(f"{kind}-seen", "")
            checks.enter_context(as_seen(member, assessment.pk, seen, partial(counted, kind)))
        yield


def _answer_open_questions(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    now = timezone.now()
    presenter = RevisionPresenter.of(working_draft(assessment), now)
    checklist = presenter.situation.checklist
    # A form that comes back holds what its page showed, and nothing that has opened since.
    asked = request.POST.getlist("shown")
    questions = [question for question in checklist.questions.values() if question.id in asked]
    suggested = suggestions(member, presenter)
    questions = questions if request.POST else open_questions(presenter, suggested)
    form = OpenQuestionsForm(request.POST or None, checklist, questions, suggested)
    if form.is_valid():
        affirmed = asked if "affirm" in request.POST else []
        try:
            with _about_the_same_run(request, member, assessment, [*filter(form.cleaned_data.get, asked), *affirmed]):
                draft = answers.save_open_answers(member, assessment.pk, form.cleaned_data, now, affirmed=affirmed)
        except UserError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, "Saved.")
            saved = RevisionPresenter.of(draft.revision, now)
            return redirect(request.path if open_questions(saved) else _onward_url(assessment, saved))
    context = {"assessment": assessment, "presenter": presenter, "form": form, "editable": True, "answering": True}
    return render(request, "assessments/open_questions.html", context | {"onward": _onward_url(assessment, presenter)})


def _onward_url(assessment: Assessment, presenter: RevisionPresenter) -> str:
    """The first requirement with a gap, or else the page that submits."""
    gaps = presenter.verdict.gaps
    return requirement_url(assessment, gaps[0].requirement) if gaps else reverse("submit", args=[assessment.pk])


@assessment_view(Role.LEAD)
def add_claim(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    form = ClaimForm(request.POST or None)
    back = requirement_url(assessment, 1, "claims")
    if form.is_valid():
        answers.add_claim(member, assessment.pk, Claim(**form.cleaned_data, by=member.pk), timezone.now())
        return redirect(back)
    lede = "Someone else's figure is context for the reviewer. It passes no check."
    context = {"title": "List an outside claim", "lede": lede, "button": "List the claim", "back": back}
    return render(request, "assessments/form.html", context | {"assessment": assessment, "form": form})


@assessment_view(Role.LEAD)
@require_POST
def remove_claim(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    answers.remove_claim(member, assessment.pk, request.POST.get("claim", ""), timezone.now())
    return redirect(requirement_url(assessment, 1, "claims"))
