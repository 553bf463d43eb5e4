"""What a lead says of a run that its file leaves open: which run, which model and which day."""

from datetime import UTC, date, datetime

from assessments.dates import end_of_day
from assessments.models import Result
from assessments.services import results, ties
from assessments.services.drafts import Draft, edit_draft
from assessments.services.locks import system_locked_by
from checklists import model_ids
from fieldkit.errors import UserError
from fieldkit.wording import day
from teams.models import Member, Role


def explain_run(
    member: Member,
    assessment_id: int,
    slot: str,
    evidence_id: int,
    now: datetime,
    *,
    chosen: int | None = None,
    is_snapshot: bool = False,
    ran_on: date | None = None,
) -> None:
    """Say what a file does not: which of its runs counts, that its model is the pinned snapshot, when it ran."""
    with system_locked_by(member, assessment_id, Role.LEAD) as (assessment, others):
        with edit_draft(member, assessment_id, now) as draft:
            attachment, snapshot = draft.attachment(slot, evidence_id), draft.content.snapshot
            if (
                len(attachment.runs) > 1
                and chosen is not None
                and 0 <= chosen < len(attachment.runs)
                and chosen != attachment.chosen
            ):
                attachment.chosen, attachment.tool_set = chosen, ""
            run = attachment.run
            if run is None:
                raise UserError("Choose the run that counts.")
            result = assessment.system.results.get(fingerprint=attachment.result)
            attests = is_snapshot and run.model != snapshot
            newly_tied = attests and _tie_to_snapshot(result, draft)
            attachment.stands_for = snapshot if attests else ""
            if run.ran_at is None:
                attachment.ran_on = ran_on
                _date(result, draft, ran_on)
            attachment.by = sorted({*attachment.by, member.pk})
            summary = (
                f"Said that {attachment.name} holds a run of {attachment.stands_for or run.model or 'an unnamed model'}"
            )
            dated = f", made on {day(attachment.ran_on)}" if attachment.ran_on else ""
            draft.log("evidence.explained", summary + dated, sha256=attachment.sha256, slot=slot)
        if newly_tied:
            results.act_on([assessment_id, *(other.pk for other in others)], [result], [result], now)


def _tie_to_snapshot(result: Result, draft: Draft) -> bool:
    """Take the lead's word for which snapshot a run used, unless that is known. Returns whether it was not."""
    snapshot = draft.content.snapshot
    meant = result.snapshot or ties.snapshot_at(draft.content, result.counts_from) or snapshot
    if meant != snapshot or model_ids.plainly_differ(result.model, snapshot):
        raise UserError(f"This run was made on another snapshot. Repeat it on {snapshot}.")
    if result.snapshot:
        return False
    result.snapshot = snapshot
    result.save(update_fields=["snapshot"])
    return True


def _date(result: Result, draft: Draft, ran_on: date | None) -> None:
    """An undated run has the prices of its arrival until a lead gives it an earlier day."""
    if ran_on is None:
        return
    arrived = result.recorded_at.astimezone(UTC).date()
    if ran_on > arrived:
        future = ran_on > draft.situation().today
        raise UserError("A run cannot be dated in the future." if future else f"This run arrived on {day(arrived)}.")
    if ran_on < arrived:
        result.prices = ties.prices_at(draft.content, end_of_day(ran_on))
        result.save(update_fields=["prices"])
