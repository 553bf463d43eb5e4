"""Clearing one harmless change from many decisions. Each is still confirmed, submitted and signed on its own."""

from dataclasses import replace
from datetime import datetime

from django.db.models import F, QuerySet

from assessments.frozen import Frozen
from assessments.models import Assessment, PinnedSource, Revision, State
from assessments.services import bad_news, confirmations, submissions, validity
from assessments.services.differences import differences
from assessments.services.drafts import working_draft
from assessments.services.locks import locked_by
from checklists import proposal as proposing
from checklists.content import Content
from checklists.rule import evaluate
from checklists.situation import Situation
from fieldkit.errors import UserError
from teams.models import Member, Role
from watches.models import Source


def reopened_by(source_id: int) -> QuerySet[Assessment]:
    moved = PinnedSource.objects.filter(source=source_id).exclude(version=F("source__current"))
    return Assessment.objects.filter(decision__in=moved.values("revision"), decision_state=State.REOPENED)


def _differs_otherwise(signed: Revision, content: Content, source: Source) -> str:
    """Why more has to be read than this source's change; empty if not."""
    was = signed.frozen.content
    keys = [key for key, pin in was.pins.items() if pin.source == source.pk]
    if any(cause.after is None or cause.after.source_id != source.pk for cause in signed.causes.all()):
        return f"It has other causes too: {signed.note.lower()}."
    if any(key not in content.pins or content.pins[key].source != source.pk for key in keys):
        return "It no longer pins this source."
    # Results that were read from files since are no difference: the rule judges them, and a poor one is bad news.
    marks = {held.mark for held in was.attachments}
    attachments = [held for held in content.attachments if held.mark in marks or not held.results or held.entered]
    pins = content.pins | {key: was.pins[key] for key in keys}
    rest = content.model_copy(update={"pins": pins, "attachments": attachments})
    if other := next(differences(signed.checklist, was, rest), None):
        return f"More has changed in it than this source: {other[0]}"
    return "Evidence that failed was removed from it." if any(gone.failing for gone in content.removed) else ""


def obstacle_to_confirming(signed: Revision, situation: Situation, source: Source) -> str:
    """Why the draft cannot be confirmed and submitted on the signed terms; empty if it can."""
    if reason := _differs_otherwise(signed, situation.content, source):
        return reason
    if situation.unread:
        return "One of its sources cannot be read."
    confirmed = replace(situation, content=situation.content.model_copy(update={"stale": {}}))
    verdict, proposal = evaluate(confirmed), signed.frozen.proposal
    reason = proposing.no_longer_allowed(proposal.outcome, signed.frozen.withheld, verdict)
    objections = proposing.objections(proposing.settled(proposal, confirmed, verdict), confirmed, verdict)
    return reason or next(iter(objections.values()), "")


def confirm_and_submit(
    member: Member, assessment_id: int, source: Source, reason: str, seen: str, now: datetime
) -> None:
    """Confirm what the change made stale, and propose the signed outcome and terms again. All or nothing."""
    with locked_by(member, assessment_id, Role.LEAD) as assessment:
        draft, signed = working_draft(assessment), assessment.decision
        situation = validity.load_situation(draft, now)
        if signed is None or seen != submissions.content_etag(situation):
            raise UserError("It changed since you opened this page.")
        if obstacle := obstacle_to_confirming(signed, situation, source):
            raise UserError(obstacle)
        confirmations.confirm(
            member,
            assessment_id,
            confirmations.stale_requirements(situation),
            reason,
            confirmations.staleness_etag(situation),
            now,
        )
        confirmed = validity.load_situation(Revision.objects.get(pk=draft.pk), now)
        submissions.submit(member, assessment_id, signed.frozen.proposal, submissions.content_etag(confirmed), now)


def _shortfalls(frozen: Frozen) -> set[tuple[str, str]]:
    """Each check that fails or is waived, paired with each file that it reads."""
    return {(one.id, mark) for one in frozen.results if one.status in ("fail", "waived") for mark in one.evidence}


def obstacle_to_batch_signing(signed: Revision, submitted: Revision, source: Source) -> str:
    """Why a submission needs a page of its own; empty if only this source's change sets it apart from the last."""
    was, now = signed.frozen, submitted.frozen
    if (was.proposal, was.withheld, was.checklist_sha256) != (now.proposal, now.withheld, now.checklist_sha256):
        return "Its outcome, terms or checklist differ from those signed before."
    if {result.id for result in now.verdict.gaps} - {result.id for result in was.verdict.gaps}:
        return "It has gaps that were not there before."
    if _shortfalls(now) - _shortfalls(was):
        return "A check that fails or is waived now rests on other evidence."
    if not signed.independent:
        return "The decision before it was not independently reviewed."
    if news := [*now.bad_news, *bad_news.since_submission(submitted)]:
        return f"There is bad news to read first. {news[0].title}."
    return _differs_otherwise(signed, now.content, source)
