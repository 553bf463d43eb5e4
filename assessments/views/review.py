"""A submitted revision's page, on which it is signed, rejected, withdrawn or revoked."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from assessments.forms.common import ReasonForm, valid
from assessments.models import Assessment, Revision, State
from assessments.presenters.review import dossier
from assessments.presenters.revision import RevisionPresenter
from assessments.services import bad_news, review, revocations, submissions, validity
from assessments.views.decorators import assessment_view
from boundary.ids import is_id
from checklists.proposal import MEANINGS
from fieldkit.errors import UserError
from fieldkit.wording import listed
from teams import invitations
from teams.access import require
from teams.credentials import IdentityError, confirm_identity
from teams.models import Member, Role


def _numbered(assessment: Assessment, number: int) -> Revision:
    live = [one for one in (assessment.working, assessment.decision) if one and one.number == number]
    return live[0] if live else get_object_or_404(assessment.revisions, number=number)


@assessment_view()
def revision(request: HttpRequest, member: Member, assessment: Assessment, number: int) -> HttpResponse:
    revision, error = _numbered(assessment, number), ""
    if request.method == "POST":
        alone = "alone" in request.POST
        require(member, Role.LEAD if alone else Role.REVIEWER)
        try:
            return _sign(request, member, assessment, alone)
        except IdentityError as refusal:
            error = str(refusal)
        except UserError as refusal:
            if revision.state != State.IN_REVIEW:
                raise
            error = str(refusal)
    if revision.state == State.DRAFT:
        return redirect(assessment)

    frozen = revision.frozen
    signatures = list(revision.signatures.filter(void=False).order_by("pk"))
    context = dossier(assessment, RevisionPresenter.of(revision, timezone.now())) | {
        "frozen": frozen,
        "meaning": MEANINGS[frozen.proposal.outcome],
        "signatures": signatures,
        "late_news": bad_news.shown_at_signing(revision),
        "error": error,
        "accepted": request.POST.getlist("accept") if request.POST.get("sha256") == revision.sha256 else [],
    }
    if revision.state == State.IN_REVIEW:
        signed, barred = {signature.member_id for signature in signatures}, review.barred_ids(revision)
        approvers = [one for one in submissions.approvers(member.team_id, barred) if one.pk not in signed]
        late_news = bad_news.since_submission(revision)
        context |= {
            "late_news": late_news,
            "seen": review.bad_news_etag(late_news),
            "pauses": validity.load_standing(revision, timezone.now()).pauses,
            "approvers": listed([approver.name for approver in approvers]),
            "invited": "" if approvers else listed(invitations.awaited(member.team_id, Role.REVIEWER, timezone.now())),
            "may_approve": member in approvers,
            "may_sign_alone": not approvers and member.is_lead and review.may_sign_alone(member, revision),
            "barred": member.pk in barred,
            "still_needed": frozen.quorum - len(signatures),
            "too_few": 0 < len(approvers) < frozen.quorum - len(signatures),
        }
    return render(request, "assessments/revision.html", context, status=400 if error else 200)


def _sign(request: HttpRequest, member: Member, assessment: Assessment, alone: bool) -> HttpResponse:
    confirm_identity(request)
    act = review.sign_alone if alone else review.approve
    sha256, accepted = request.POST.get("sha256", ""), request.POST.getlist("accept")
    signed = act(member, assessment.pk, sha256, accepted, timezone.now(), request.POST.get("seen", ""))
    if signed.state == State.DRAFT:
        messages.error(request, "Nothing was signed: the revision no longer holds, and is back in draft.")
    else:
        messages.success(request, "Signed.")
    return redirect(signed if signed.state == State.IN_REVIEW else assessment)


@assessment_view(Role.REVIEWER)
@require_POST
def reject(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    reason = valid(ReasonForm(request.POST))["reason"]
    review.reject(member, assessment.pk, request.POST.get("sha256", ""), reason, timezone.now())
    return redirect(assessment)


@assessment_view(Role.LEAD)
@require_POST
def withdraw(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    submissions.withdraw(member, assessment.pk, request.POST.get("sha256", ""), timezone.now())
    return redirect(assessment)


@assessment_view(Role.LEAD, Role.REVIEWER)
@require_POST
def revoke(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    reason = valid(ReasonForm(request.POST))["reason"]
    unticked = set(request.POST.getlist("shown")) - set(request.POST.getlist("also"))
    spared = [int(pk) for pk in unticked if is_id(pk)]
    revocations.revoke(member, assessment.pk, request.POST.get("sha256", ""), reason, timezone.now(), spared)
    return redirect(assessment)
