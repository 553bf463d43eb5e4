"""Clearing one harmless change from many decisions. Each is still confirmed, submitted and signed on its own."""

from dataclasses import replace
from datetime import datetime

from django.db.models import F, QuerySet

from assessments.models import Assessment, PinnedSource, Revision, State
from assessments.models.frozen import BadNews, Frozen
from assessments.services import confirmations, submissions, validity
from assessments.services.causes import change_label
from assessments.services.differences import compare, with_draft
from assessments.services.drafts import working_draft
from assessments.services.locks import locked_by
from checklists import proposal as proposing
from checklists.content import Content
from checklists.rule import evaluate
from checklists.situation import Situation
from checklists.upgrade import is_same_or_upgraded
from fieldkit.builds import prompts_hash
from fieldkit.errors import UserError
from teams.models import Member, Role
from watches.models import Source


def reopened_by(source_id: int) -> QuerySet[Assessment]:
    """The re-opened decisions that pin an earlier version of the source."""
    moved = PinnedSource.objects.filter(source=source_id).exclude(version=F("source__current"))
    return Assessment.objects.filter(decision__in=moved.values("revision"), decision_state=State.REOPENED)


def is_admitted(signed: Revision, content: Content) -> bool:
    """Its prompts are those of a build that the decision has admitted, and still covers."""
    prompts_sha256 = prompts_hash(content.prompts)
    return any(
        covered.prompts_sha256 == prompts_sha256 and not (covered.kept_until or covered.ended_at)
        for covered in signed.covered_builds.all()  # which the batch page prefetches
    )


def _differs_otherwise(signed: Revision, working: Revision, source: Source) -> str:
    """How the content differs from the signed one beyond this source's change; empty if it does not."""
    before, content = signed.frozen.content, working.frozen.content if working.sha256 else working.content
    keys = [key for key, pin in before.pins.items() if pin.source == source.pk]
    if any(cause.after is None or cause.after.source_id != source.pk for cause in signed.causes.all()):
        return f"It has other causes too: {signed.note.lower()}."
    if any(key not in content.pins or content.pins[key].source != source.pk for key in keys):
        return "It no longer pins this source."
    if content.prompts != before.prompts and not is_admitted(signed, content):
        return "Its prompts differ from the signed ones."
    if {tool.definition.fingerprint for tool in content.tools} != {
        tool.definition.fingerprint for tool in before.tools
    }:
        return "Its tools differ from the signed ones."
    # Results that were read from files since are no difference: the rule judges them, and a poor one is bad news.
    marks = {attachment.mark for attachment in before.attachments}
    attachments = [
        attachment
        for attachment in content.attachments
        if attachment.mark in marks or not attachment.results or attachment.entered
    ]
    pins = content.pins | {key: before.pins[key] for key in keys}
    rest = content.model_copy(update={"pins": pins, "attachments": attachments, "prompts": before.prompts})
    differences = compare(signed.frozen, with_draft(signed.frozen, rest, working.number, working.checklist_version_id))
    if other := next((item for item in differences if item.field != "checklist_sha256"), None):
        return f"More has changed in it than this source: {other.what}"
    return "Evidence that failed was removed from it." if any(removal.failing for removal in content.removed) else ""


def obstacle_to_confirming(signed: Revision, draft: Revision, situation: Situation, source: Source) -> str:
    """Why the draft cannot be confirmed and submitted on the signed terms; empty if it can."""
    if reason := _differs_otherwise(signed, draft, source):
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
        if obstacle := obstacle_to_confirming(signed, draft, situation, source):
            raise UserError(obstacle)
        content, stale = situation.content, confirmations.stale_requirements(situation)
        again = {
            number: [change_label(content, key).lower()]
            for key, pin in content.pins.items()
            for number in pin.requirements
            if pin.source == source.pk and (number in content.confirmed or not stale)
        }
        staleness = confirmations.staleness_etag(situation)
        confirmations.confirm(member, assessment_id, [*stale, *again], reason, staleness, now, again)
        confirmed = validity.load_situation(Revision.objects.get(pk=draft.pk), now)
        submissions.submit(member, assessment_id, signed.frozen.proposal, submissions.content_etag(confirmed), now)


def _shortfalls(frozen: Frozen) -> set[tuple[str, str]]:
    """Each check that fails or is waived, paired with each file that it reads."""
    return {
        (check.id, mark) for check in frozen.results if check.status in ("fail", "waived") for mark in check.evidence
    }


def obstacle_to_short_review(signed: Revision, after: Frozen, late_news: list[BadNews]) -> str:
    """What needs a full review, whatever the batch: new gaps, bad news, or no independent review to build on."""
    before = signed.frozen
    known = {gap.id for gap in before.verdict.gaps}
    if gaps := [gap for gap in after.verdict.gaps if gap.id not in known]:
        return f"It has gaps that were not there before. {gaps[0].reason}"
    if _shortfalls(after) - _shortfalls(before):
        return "A check that fails or is waived now rests on other evidence."
    if not signed.independent:
        return "The decision before it was not independently reviewed."
    if news := [*after.bad_news, *late_news]:
        return f"There is bad news to read first. {news[0].title}."
    return ""


def obstacle_to_batch_signing(signed: Revision, submitted: Revision, source: Source, late_news: list[BadNews]) -> str:
    """Why a submission needs a page of its own; empty if only this source's change sets it apart from the last."""
    before, after = signed.frozen, submitted.frozen
    same_terms = (before.proposal, before.withheld) == (after.proposal, after.withheld)
    if not (same_terms and is_same_or_upgraded(signed.checklist, submitted.checklist)):
        return "Its outcome, terms or checklist differ from those signed before."
    return obstacle_to_short_review(signed, after, late_news) or _differs_otherwise(signed, submitted, source)
