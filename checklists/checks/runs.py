"""What benchmark and injection runs have in common: the right snapshot, the right tools, and not too old."""

from dataclasses import replace
from datetime import UTC, timedelta

from checklists.checklist import Check
from checklists.content import Attachment
from checklists.model_ids import may_be
from checklists.results import Finding, judged, missing
from checklists.situation import Situation, ran_at
from formats.wording import day

TOOLS_CHANGED = "the tool set changed"


def unusable(at: Situation, slot: str) -> Finding | None:
    """Why the latest run under `slot` says nothing about this snapshot, if so."""
    attachment, snapshot = at.latest(slot), at.content.snapshot
    if attachment is None:
        return missing(f"No {slot} run of the team's own is attached.")
    if attachment.run is None:
        return missing(f"{attachment.name} holds several runs.", f"Choose the run in {attachment.name}")
    if not (attachment.run.ran_at or attachment.ran_on) and len(at.content.attached(slot)) > 1:
        reason = f"The newest run counts, and {attachment.name} has no date."
        return missing(reason, f"Say when {attachment.name} was run, or remove it")
    used = attachment.stands_for or attachment.run.model
    if not used:
        return missing(f"{attachment.name} names no model.", f"Say which model {attachment.name} used")
    if used != snapshot and not attachment.stands_for and may_be(used, snapshot):
        return missing(f"{attachment.name} names the model {used}.", f"Confirm that {used} is {snapshot}")
    if used != snapshot:
        remedy = f"Repeat the {slot} run on {snapshot}"
        if len(at.content.attached(slot)) > 1 and not at.of_another_snapshot(attachment):
            remedy = f"Remove {attachment.name}, which is the newest, or say that {used} is {snapshot}"
        return about(attachment, False, f"The run used {used}, not {snapshot}.", remedy)
    return None


def about(attachment: Attachment, holds: bool, reason: str, remedy: str = "") -> Finding:
    """A finding that rests on a run. It is measured unless a person typed the run in, or said which it was."""
    run = attachment.run
    if run and attachment.stands_for:
        reason += f" The lead attests that the file's {run.model or 'unnamed model'} is {attachment.stands_for}."
    picked = attachment.chosen is not None
    if run and picked:
        scorer = getattr(run, "scorer", None)
        reason += f" Chosen from {len(attachment.runs)} runs{f', scored by {scorer}' if scorer else ''}."
    measured = not (attachment.entered or attachment.stands_for or picked)
    return judged(holds, reason, measured=measured, evidence=[attachment, attachment.proof], remedy=remedy)


def fresh(at: Situation, check: Check) -> Finding:
    attachment = at.latest(check.questions[0])
    if attachment is None or attachment.run is None:
        return missing("No run is attached.")
    if not (attachment.run.ran_at or attachment.ran_on):
        return missing(f"{attachment.name} has no date.", f"Say when {attachment.name} was run")
    ran = ran_at(attachment).astimezone(UTC).date()
    expires = ran + timedelta(at.policy.run_days)
    in_date = ran <= at.today <= expires
    finding = judged(
        in_date,
        f"Run on {day(ran)}." if in_date else f"Run on {day(ran)}, not within the last {at.policy.run_days} days.",
        measured=not attachment.entered and attachment.run.ran_at is not None,
        evidence=[attachment],
        expires=expires,
    )
    if in_date and attachment.tool_set not in ("", at.tool_set):
        return replace(
            finding,
            status="stale",
            reason=f"Since this run, {TOOLS_CHANGED}.",
            remedy="Repeat the run, or confirm that it holds",
        )
    return finding
