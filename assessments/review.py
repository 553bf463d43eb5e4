"""Signing, rejecting and revoking. The caller has just had the signer's credentials confirmed."""

from collections.abc import Collection
from datetime import datetime, timedelta

from django.db import transaction

from assessments import sealing, standing
from assessments.changing import Refusal, end_of, given, locked_by, owners_and_signers, record
from assessments.models import STANDING, Assessment, Revision, Signature, State
from assessments.news import about, changed_source
from assessments.signals import decision_signed
from assessments.submitting import approvers, in_review, return_to_draft
from checklists.proposal import no_longer_allowed
from checklists.rule import evaluate
from formats.wording import listed
from outbox.announcing import Change, announce
from outbox.events import Event
from teams.models import Member, Role
from teams.notices import settle
from watches.models import Source

NOT_INDEPENDENT = "Not independently reviewed"


def barred_ids(revision: Revision) -> set[int]:
    return {*revision.frozen.people, *filter(None, [revision.submitted_by_id])}


def may_sign_alone(member: Member, revision: Revision) -> bool:
    """Only its submitter, and only while nobody else in the team could approve it."""
    return member.pk == revision.submitted_by_id and not approvers(member.team_id, barred_ids(revision)).exists()


def approve(member: Member, assessment_id: int, sha256: str, accepted: Collection[str], now: datetime) -> Revision:
    """Sign the submission with that hash. Returns the revision, which is back in draft if it no longer holds."""
    return _sign(member, assessment_id, sha256, accepted, now, alone=False)


def sign_alone(member: Member, assessment_id: int, sha256: str, accepted: Collection[str], now: datetime) -> Revision:
    """Sign one's own revision, which stamps its record as not independently reviewed."""
    return _sign(member, assessment_id, sha256, accepted, now, alone=True)


def _sign(
    member: Member, assessment_id: int, sha256: str, accepted: Collection[str], now: datetime, *, alone: bool
) -> Revision:
    with locked_by(member, assessment_id, Role.LEAD if alone else Role.REVIEWER) as assessment:
        signatures = Signature.objects.filter(revision__assessment=assessment, sha256=sha256, void=False)
        if repeat := signatures.filter(member=member).first():
            return repeat.revision
        revision = in_review(assessment.working, sha256)
        frozen = revision.frozen
        if alone and not may_sign_alone(member, revision):
            raise Refusal("Only its submitter may sign a revision alone, and only while nobody else could approve it.")
        if not alone and member.pk in barred_ids(revision):
            raise Refusal("You submitted this revision or supplied part of it, so you cannot approve it.")
        if unaccepted := [concession.title for concession in frozen.concessions if concession.id not in accepted]:
            raise Refusal(f"To approve, accept each waiver: {listed(unaccepted)}.")

        list(
            Source.objects.select_for_update(no_key=True)
            .filter(pk__in=revision.reliances.values("source"))
            .order_by("pk")
        )
        if obstacle := obstacle_to_signing(revision, now):
            return_to_draft(revision, None, "returned", obstacle, now)
            return revision

        outcome = frozen.proposal.outcome.label
        meaning = f"Self-signed: {outcome}. {NOT_INDEPENDENT}." if alone else f"Reviewed and approved: {outcome}."
        revision.signatures.create(
            member=member,
            signer=member.signed_as,
            sha256=sha256,
            meaning=meaning,
            accepted=[concession.id for concession in frozen.concessions],
            at=now,
        )
        summary = f"{'Self-signed' if alone else 'Approved'} revision {revision.number}: {outcome}"
        record(assessment, member, "revision.signed", summary, now, revision=revision.number, sha256=sha256)
        pages = [revision.get_absolute_url(), assessment.get_absolute_url()]
        settle(Member.objects.filter(pk=member.pk), pages, now)
        if alone or signatures.count() >= frozen.quorum:
            _put_in_force(assessment, revision, member, now, independent=not alone)
        return revision


def obstacle_to_signing(revision: Revision, now: datetime) -> str:
    """Why a revision in review can no longer be signed; empty while it can."""
    frozen, pins = revision.frozen, standing.reliances(revision)
    days = revision.checklist.policy.unfinished_review_days
    if now >= frozen.submitted_at + timedelta(days):
        return f"The review was not finished within {days} days."
    if causes := standing.causes(revision, pins, now):
        return " ".join(cause.text for cause in causes)
    verdict = evaluate(standing.situation(revision, now, pins))
    return no_longer_allowed(frozen.proposal.outcome, frozen.withheld, verdict)


def _put_in_force(assessment: Assessment, revision: Revision, signer: Member, now: datetime, independent: bool) -> None:
    earlier, batch = assessment.decision, None
    settle(Member.objects.filter(team=assessment.team_id), [revision.get_absolute_url()], now)
    if source := changed_source(earlier):
        batch = Change(f"{signer.name} signed them after “{source.name}” changed.", source.get_absolute_url())
    if earlier and earlier.state in STANDING:
        _end(earlier, State.SUPERSEDED, now)
        summary = f"Revision {earlier.number} was superseded by revision {revision.number}"
        record(assessment, None, "decision.superseded", summary, now, revision=earlier.number, sha256=earlier.sha256)
    revision.state, revision.signed_at, revision.independent = State.IN_FORCE, now, independent
    revision.due_at = end_of(revision.frozen.validity.until) - timedelta(revision.checklist.policy.reminder_days)
    revision.save(update_fields=["state", "signed_at", "independent", "due_at"])
    assessment.decision, assessment.working = revision, None
    outcome = revision.frozen.proposal.outcome.label
    news = f"{outcome} is in force for {assessment.title}."
    announce(now, about(revision, Event.IN_FORCE, news, owners_and_signers(revision) - {signer.pk}, change=batch))
    summary = f"Revision {revision.number} came into force: {outcome}"
    record(assessment, None, "decision.in_force", summary, now, revision=revision.number, sha256=revision.sha256)
    sealing.seal(revision, now)
    transaction.on_commit(lambda: decision_signed.send(Revision, revision_id=revision.pk), robust=True)


def _end(decision: Revision, state: State, now: datetime) -> None:
    decision.state, decision.ended_at, decision.due_at = state, now, None
    decision.save(update_fields=["state", "ended_at", "due_at", "revocation"])
    decision.reliances.all().delete()


def reject(member: Member, assessment_id: int, sha256: str, reason: str, now: datetime) -> None:
    with locked_by(member, assessment_id, Role.REVIEWER) as assessment:
        reason = given(reason, "Say why you reject it, so that the lead knows what to mend.")
        revision = in_review(assessment.working, sha256)
        return_to_draft(revision, member, "rejected", f"Rejected by {member.name}: {reason}", now)


def revoke(member: Member, assessment_id: int, sha256: str, reason: str, now: datetime) -> None:
    """End the decision with that hash at once. No earlier decision comes back."""
    with locked_by(member, assessment_id, Role.LEAD, Role.REVIEWER) as assessment:
        reason = given(reason, "Say why you revoke it.")
        decision = assessment.decision
        if decision is None or decision.state not in STANDING or decision.sha256 != sha256:
            raise Refusal("That decision no longer stands, so there is nothing to revoke.")
        decision.revocation = f"Revoked by {member.name}: {reason}"
        _end(decision, State.REVOKED, now)
        news = f"{assessment.title}. {decision.revocation}"
        announce(now, about(decision, Event.REVOKED, news, owners_and_signers(decision) - {member.pk}))
        summary = f"Revoked revision {decision.number}: {reason}"
        record(assessment, member, "decision.revoked", summary, now, revision=decision.number, sha256=sha256)
