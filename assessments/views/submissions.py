"""The page on which a lead reads what will be signed, and submits or withdraws it."""

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from assessments.forms.submissions import ProposalForm
from assessments.models import Assessment, State
from assessments.presenters.review import approvers_context, dossier_context
from assessments.presenters.revision import RevisionPresenter
from assessments.services import checklists, reopening, submissions
from assessments.services.conflicts import last_change
from assessments.views.decorators import assessment_view
from checklists.proposal import MEANINGS
from checklists.rule import Outcome
from fieldkit.errors import UserError
from teams.access import require_role
from teams.models import Member, Role


@assessment_view()
def submit(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    if request.method == "POST":
        require_role(member, Role.LEAD)
    draft = assessment.working
    now = timezone.now()
    if draft is None or draft.state != State.DRAFT:
        if request.method == "POST":
            change = last_change(assessment, Q(action__in=["revision.submitted", "revision.discarded"]))
            raise UserError(f"Your proposal was not submitted, since there is no longer a draft. {change}")
        return redirect(draft or assessment)
    if draft.checklist_version_id != checklists.current_version(member.team_id).sha256 or (
        draft.due_at and draft.due_at <= now
    ):
        reopening.refresh([assessment.pk], now)  # the worker may not have got to it yet
        draft = assessment.working = assessment.revisions.get(pk=draft.pk)
    presenter = RevisionPresenter.of(draft, now)
    form = ProposalForm(request.POST or None, presenter, member)
    if form.is_valid():
        try:
            return redirect(
                submissions.submit(
                    member, assessment.pk, form.proposal(), request.POST.get("seen", ""), now, form.cleaned_data["ask"]
                )
            )
        except submissions.ProposalError as error:
            form.add_objections(error.by_field)
        except UserError as error:
            form.add_error(None, str(error))
    ceiling = presenter.verdict.ceiling
    context = dossier_context(assessment, presenter) | {
        "form": form,
        "seen": submissions.content_etag(presenter.situation),
        "choices": [(outcome, MEANINGS[outcome], outcome.rank <= ceiling.rank) for outcome in reversed(Outcome)],
        **approvers_context(member.team_id, form.approvers, member.team.quorum, now),
    }
    return render(request, "assessments/submit.html", context)


@assessment_view(Role.LEAD)
@require_POST
def withdraw(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    submissions.withdraw(member, assessment.pk, request.POST.get("sha256", ""), timezone.now())
    return redirect(assessment)
