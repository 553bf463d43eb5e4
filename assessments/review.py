"""Signing, rejecting and revoking. The caller has just had the signer's credentials confirmed."""

from collections.abc import Collection
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q, QuerySet

from assessments import bad_news, pauses, sealing, standing
from assessments.changing import Refusal, end_of, given, locked_by, owners_and_signers, record, system_locked_by
from assessments.drafting import token
from assessments.frozen import BadNews
from assessments.models import STANDING, Assessment, Cause, Result, Revision, Signature, State
from assessments.news import about, changed_source
from assessments.signals import decision_signed
from assessments.submitting import approvers, in_review, return_to_draft
from checklists.content import RESULT_KINDS
from checklists.proposal import no_longer_allowed
from checklists.rule import evaluate
from checklists.situation import Situation
from formats.wording import listed
from ledger import chain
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


def news_token(late_news: list[BadNews]) -> str:
    """Stands for the bad news since submission that a signer was shown; empty if there was none."""
    return token(late_news) if late_news else ""


def approve(
    member: Member, assessment_id: int, sha256: str, accepted: Collection[str], now: datetime, seen: str = ""
) -> Revision:
    """Sign the submission with that hash. Returns the revision, which is back in draft if it no longer holds.

    `seen` is the `news_token` of the page that the reviewer read.
    """
    return _sign(member, assessment_id, sha256, accepted, seen, now, alone=False)


def sign_alone(
    member: Member, assessment_id: int, sha256: str, accepted: Collection[str], now: datetime, seen: str = ""
) -> Revision:
    """Sign one's own revision, which stamps its record as not independently reviewed."""
    return _sign(member, assessment_id, sha256, accepted, seen, now, alone=True)


def _sign(
    member: Member, assessment_id: int, sha256: str, accepted: Collection[str], seen: str, now: datetime, *, alone: bool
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
            raise Refusal("You submitted this revision or changed part of it, so you cannot approve it.")
        if unaccepted := [concession.title for concession in frozen.concessions if concession.id not in accepted]:
            raise Refusal(f"To approve, accept each waiver: {listed(unaccepted)}.")

        _lock_sources_and_signers(revision, member, alone=alone)
        if obstacle := obstacle_to_signing(revision, now):
            return_to_draft(revision, None, "returned", obstacle, now)
            return revision
        if paused := standing.of(revision, now).pauses:
            raise Refusal(f"{paused[0].text} The revision stays in review, and can be signed once it has been.")
        late_news = bad_news.since_submission(revision)
        if seen != news_token(late_news):
            raise Refusal("Bad news has come in since you opened this page. Read it, then sign again.")

        outcome = frozen.proposal.outcome.label
        meaning = f"Self-signed: {outcome}. {NOT_INDEPENDENT}." if alone else f"Reviewed and approved: {outcome}."
        revision.signatures.create(
            member=member,
            signer=member.signed_as,
            sha256=sha256,
            meaning=meaning,
            accepted=[concession.id for concession in frozen.concessions],
            late_news=[news.model_dump(mode="json") for news in late_news],
            at=now,
        )
        summary = f"{'Self-signed' if alone else 'Approved'} revision {revision.number}: {outcome}"
        summary += "".join(f". Shown since submission: {news.title}" for news in late_news)
        record(assessment, member, "revision.signed", summary, now, revision=revision.number, sha256=sha256)
        pages = [revision.get_absolute_url(), assessment.get_absolute_url()]
        settle(Member.objects.filter(pk=member.pk), pages, now)
        if alone or signatures.count() >= frozen.quorum:
            _put_in_force(assessment, revision, member, now, independent=not alone)
        return revision


def _lock_sources_and_signers(revision: Revision, member: Member, *, alone: bool) -> None:
    """Until the signature is committed, no source changes and no signer loses their role."""
    sources = Source.objects.filter(pk__in=revision.reliances.values("source"))
    list(sources.select_for_update(no_key=True).order_by("pk").values_list("pk"))
    signers = Member.objects.filter(Q(pk=member.pk) | Q(pk__in=revision.signatures.filter(void=False).values("member")))
    reviewers = dict(signers.select_for_update(no_key=True).order_by("pk").values_list("pk", "is_reviewer"))
    if not alone:
        if not reviewers[member.pk]:
            raise Refusal("You are no longer a reviewer in this team.")
        revision.signatures.filter(member__is_reviewer=False).update(void=True)


def void_signatures(member: Member, now: datetime) -> None:
    """Void what someone who is no longer a reviewer signed on revisions still in review."""
    signatures = Signature.objects.filter(member=member, void=False, revision__state=State.IN_REVIEW)
    revisions = [signature.revision for signature in signatures.select_related("revision__assessment__system")]
    signatures.update(void=True)
    for revision in revisions:
        assessment = revision.assessment
        summary = f"Voided the signature of {member.signed_as} on revision {revision.number}: no longer a reviewer"
        data: dict[str, str | int] = {"title": assessment.title, "revision": revision.number, "sha256": revision.sha256}
        chain.append(member.team_id, chain.SYSTEM, "signature.voided", assessment.subject, summary, now, **data)


def obstacle_to_signing(revision: Revision, now: datetime) -> str:
    """Why a revision in review must return to draft; empty while it need not. A pause only delays it."""
    frozen, days = revision.frozen, revision.checklist.policy.unfinished_review_days
    if now >= frozen.submitted_at + timedelta(days):
        return f"The review was not finished within {days} days."
    if causes := standing.of(revision, now).causes:
        return " ".join(cause.text for cause in causes)
    situation = Situation(revision.checklist, frozen.content, now)
    relied_on = [held for kind in RESULT_KINDS if (held := situation.latest(kind)) and not held.disproves]
    cited = Result.objects.filter(
        system=revision.assessment.system_id, fingerprint__in=[held.result for held in relied_on]
    )
    if cited.exclude(set_aside_by=None).exists():
        return "A result that it relies on was set aside."
    return no_longer_allowed(frozen.proposal.outcome, frozen.withheld, evaluate(situation))


def _put_in_force(assessment: Assessment, revision: Revision, signer: Member, now: datetime, independent: bool) -> None:
    earlier, batch = assessment.decision, None
    settle(Member.objects.filter(team=assessment.team_id), [revision.get_absolute_url()], now)
    if source := changed_source(earlier):
        batch = Change(f"{signer.name} signed them after “{source.name}” changed.", source.get_absolute_url())
    situation = Situation(revision.checklist, revision.frozen.content, now)
    shown = bad_news.uncovered_results(revision, situation)
    revision.known_results.add(*shown)
    if independent:
        signers = set(revision.signatures.filter(void=False).values_list("member", flat=True))
        assessment.newly_set_aside.remove(*(result for result in shown if result.set_aside_by_id not in signers))
    revokers = {one.revoked_by_id for one in bad_news.revocations(revision, revision.snapshot) if one.revoked_by_id}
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
    told = (owners_and_signers(revision) | revokers) - {signer.pk}
    announce(now, about(revision, Event.IN_FORCE, news, told, change=batch))
    summary = f"Revision {revision.number} came into force: {outcome}"
    record(assessment, None, "decision.in_force", summary, now, revision=revision.number, sha256=revision.sha256)
    sealing.seal(revision, now)
    transaction.on_commit(lambda: decision_signed.send(Revision, revision_id=revision.pk), robust=True)


def _end(decision: Revision, state: State, now: datetime) -> None:
    """What the worker has yet to record is recorded first, since the timeline is drawn from it."""
    history = standing.of(decision, now, past=True)
    pauses.log(history)
    unrecorded = [cause for cause in history.causes if cause.pk is None]
    for cause in unrecorded:
        cause.revision, cause.at = decision, now
    Cause.objects.bulk_create(unrecorded)
    decision.state, decision.ended_at, decision.due_at = state, now, None
    decision.save(update_fields=["state", "ended_at", "due_at", "revocation", "revoked_by"])
    decision.reliances.all().delete()


def reject(member: Member, assessment_id: int, sha256: str, reason: str, now: datetime) -> None:
    with locked_by(member, assessment_id, Role.REVIEWER) as assessment:
        reason = given(reason, "Say why you reject it, so that the lead knows what to mend.")
        revision = in_review(assessment.working, sha256)
        return_to_draft(revision, member, "rejected", f"Rejected by {member.name}: {reason}", now)


def on_same_snapshot(decision: Revision) -> QuerySet[Assessment]:
    """The system's other assessments that have a standing decision or a submission on the same snapshot."""
    standing_on = Q(decision_state__in=STANDING, decision__snapshot=decision.snapshot)
    submitted_on = Q(working_state=State.IN_REVIEW, working__snapshot=decision.snapshot)
    others = Assessment.objects.filter(system=decision.assessment.system_id).exclude(pk=decision.assessment_id)
    return others.filter(standing_on | submitted_on).order_by("pk")


def revoke(
    member: Member, assessment_id: int, sha256: str, reason: str, now: datetime, spared: Collection[int] = ()
) -> None:
    """End the decision with that hash at once, and return a revision in review to draft. No earlier one comes back.

    The same is done to the system's other assessments on that snapshot, except those whose ids are in `spared`.
    """
    with system_locked_by(member, assessment_id, Role.LEAD, Role.REVIEWER) as (assessment, others):
        reason = given(reason, "Say why you revoke it.")
        decision = assessment.decision
        if decision is None or decision.state not in STANDING or decision.sha256 != sha256:
            raise Refusal("That decision no longer stands, so there is nothing to revoke.")
        covered = [decision, *filter(None, [assessment.working])]
        for other in others:
            live = filter(None, [] if other.pk in spared else [other.decision, other.working])
            covered += [revision for revision in live if revision.snapshot == decision.snapshot]
        for revision in covered:
            if revision.state == State.IN_REVIEW:
                why = f"{member.name} revoked the decision on {assessment.model}: {reason}"
                return_to_draft(revision, member, "returned", why, now)
            elif revision.state in STANDING:
                _revoke(member, revision, reason, now)


def _revoke(member: Member, decision: Revision, reason: str, now: datetime) -> None:
    assessment = decision.assessment
    decision.revocation, decision.revoked_by = f"Revoked by {member.name}: {reason}", member
    _end(decision, State.REVOKED, now)
    news = f"{assessment.title}. {decision.revocation}"
    announce(now, about(decision, Event.REVOKED, news, owners_and_signers(decision) - {member.pk}))
    summary = f"Revoked revision {decision.number}: {reason}"
    record(assessment, member, "decision.revoked", summary, now, revision=decision.number, sha256=decision.sha256)
