"""Saving a draft's answers and outside claims."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from assessments.forms.answers import ClaimForm
from assessments.models import Assessment
from assessments.services import answers
from assessments.services.conflicts import etag
from assessments.views.autosave import saved_response
from assessments.views.decorators import assessment_view, requirement_url
from checklists.content import Claim
from teams.models import Member, Role


@assessment_view(Role.LEAD)
@require_POST
def save_answer(request: HttpRequest, member: Member, assessment: Assessment, question: str) -> HttpResponse:
    text = ",".join(request.POST.getlist("value"))
    # After a conflict, "Replace it with mine" sends the newer etag as `over`.
    seen = request.POST.get("over") or request.POST.get("seen", "")
    draft = answers.save_answer(member, assessment.pk, question, text, seen, timezone.now())
    number = draft.revision.checklist.requirement_asking[question].number
    seen = etag(draft.content.answer(question))
    return saved_response(request, member, assessment, draft, number=number, seen=seen, anchor=f"question-{question}")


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
