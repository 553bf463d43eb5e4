"""The exception that keeps a vendor's edit from blocking a hotfix: one person asks, and another signs."""

from datetime import datetime, timedelta

from assessments import reopening, standing
from assessments.changing import Refusal, given, locked_by, owners, record
from assessments.drafting import token
from assessments.models import Assessment, Hotfix, Revision
from assessments.news import about
from assessments.review import barred_ids
from assessments.standing import STAGES, GateState
from assessments.submitting import approvers
from outbox.announcing import announce
from outbox.events import Event
from teams.models import Member, Role

LONGEST_HOURS = 72


def obstacle(decision: Revision | None, state: GateState) -> str:
    """Why this decision can have no exception; empty if it can."""
    if decision is None or not state.against:
        return "Only a re-opened or paused decision can have an exception."
    if not decision.independent or not STAGES[decision.outcome]:
        return "This decision never opened the gate, so there is nothing to hold open."
    if any(cause.key.startswith("changed:snapshot:") for cause in state.causes):
        return "No exception covers a change of snapshot."
    failing = any(cause.kind in ("result", "drill") for cause in state.causes)
    return "No exception covers a failing run or a failed drill." if failing else ""


def obstacle_to_signing(member: Member, decision: Revision, request: Hotfix) -> str:
    if request.asker_id == member.pk:
        return "You asked for this exception, so another reviewer must sign it."
    barred = member.pk in barred_ids(decision)
    return "You had a hand in this decision, so another reviewer must sign its exception." if barred else ""


def signing_token(request: Hotfix, state: GateState) -> str:
    """Stands for the request and the causes as the reviewer read them."""
    return token([request.pk, sorted(reason.key for reason in state.against)])


def _eligible(decision: Revision | None, now: datetime) -> tuple[Revision, GateState]:
    state = standing.of(decision, now).gate if decision else standing.UNSIGNED
    if reason := obstacle(decision, state):
        raise Refusal(reason)
    assert decision
    return decision, state


def _gate_page(assessment: Assessment) -> str:
    return f"{assessment.get_absolute_url()}gate/"


def ask_for(member: Member, assessment_id: int, reason: str, hours: int, now: datetime) -> Hotfix:
    """Ask the reviewers for an exception. It replaces any request that is still unsigned."""
    reason = given(reason, "Say what must ship, and why it cannot wait for a new revision.")
    if not 1 <= hours <= LONGEST_HOURS:
        raise Refusal(f"An exception lasts from 1 to {LONGEST_HOURS} hours.")
    reopening.refresh([assessment_id], now)  # a hotfix must not wait for the worker
    with locked_by(member, assessment_id, Role.LEAD, Role.REVIEWER) as assessment:
        decision, _ = _eligible(assessment.decision, now)
        decision.hotfixes.filter(signed_at=None).delete()
        request = decision.hotfixes.create(
            reason=reason, hours=hours, asker=member, asked_by=member.signed_as, asked_at=now
        )
        news = f"{member.name} asks for a {hours}-hour exception to the gate for {assessment.title}."
        reviewers = approvers(member.team_id, barred_ids(decision) | {member.pk}).values_list("pk", flat=True)
        announce(now, about(decision, Event.EXCEPTION_ASKED, news, set(reviewers), path=_gate_page(assessment)))
        summary = f"Asked for a {hours}-hour exception: {reason}"
        record(assessment, member, "exception.asked", summary, now, revision=decision.number, sha256=decision.sha256)
        return request


def sign(member: Member, assessment_id: int, seen: str, now: datetime) -> Hotfix:
    """Open the gate for the signed snapshot and tools, despite the causes known now and no others."""
    with locked_by(member, assessment_id, Role.REVIEWER) as assessment:
        decision, state = _eligible(assessment.decision, now)
        request = decision.hotfixes.filter(signed_at=None).first()
        if request is None or seen != signing_token(request, state):
            raise Refusal("The request or its causes changed since you opened this page. Read them again.")
        if reason := obstacle_to_signing(member, decision, request):
            raise Refusal(reason)
        request.signed_by, request.signed_at, request.ends_at = (
            member.signed_as,
            now,
            now + timedelta(hours=request.hours),
        )
        request.covers = [reason.key for reason in state.against]
        request.save()
        news = f"{member.name} signed a {request.hours}-hour exception to the gate for {assessment.title}."
        told = (owners(decision) | {request.asker_id}) - {member.pk}
        announce(now, about(decision, Event.EXCEPTION_SIGNED, news, told, path=_gate_page(assessment)))
        record(
            assessment,
            member,
            "exception.signed",
            f"Signed a {request.hours}-hour exception: {request.reason}",
            now,
            revision=decision.number,
            sha256=decision.sha256,
            asked_by=request.asked_by,
            ends_at=request.ends_at.isoformat(),
            covers=" ".join(request.covers),
        )
        return request


def end(member: Member, assessment_id: int, now: datetime) -> None:
    """Decline the request that is waiting, and end any exception that is running. Saying no takes no signature."""
    with locked_by(member, assessment_id, Role.LEAD, Role.REVIEWER) as assessment:
        theirs = Hotfix.objects.filter(revision=assessment.decision_id or 0)
        if theirs.filter(signed_at=None).delete()[0]:
            record(assessment, member, "exception.declined", "Declined the request for an exception", now)
        if theirs.filter(ends_at__gt=now).update(ends_at=now):
            record(assessment, member, "exception.ended", "Ended the exception early", now)
