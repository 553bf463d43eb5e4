"""What benchmark and injection runs have in common: the right snapshot, the right build, and not too old."""

from dataclasses import replace
from datetime import UTC, timedelta

from checklists.checklist import Check
from checklists.content import Attachment
from checklists.findings import Finding, judged, missing
from checklists.grades import Grade, why_inconclusive
from checklists.situation import Situation, ran_at
from fieldkit.wording import day, listed


def unusable(situation: Situation, slot: str) -> Finding | None:
    """Why the latest run under `slot` says nothing about this snapshot, if so."""
    attachment, snapshot = situation.latest(slot), situation.content.snapshot
    if attachment is None:
        return missing(f"No {slot} run of the team's own is attached.")
    if attachment.run is None:
        return missing(f"{attachment.name} holds several runs.", f"Choose the run in {attachment.name}")
    used = situation.model_of(attachment)
    if not used:
        return missing(f"{attachment.name} names no model.", f"Say which model {attachment.name} used")
    if used != snapshot and situation.may_be_this_model(attachment):
        return missing(f"{attachment.name} names the model {used}.", f"Confirm that {used} is {snapshot}")
    if used != snapshot:
        return about(attachment, False, f"The run used {used}, not {snapshot}.", f"Repeat the {slot} run on {snapshot}")
    undated = not (attachment.run.ran_at or attachment.ran_on)
    if undated and len(situation.content.attached(slot)) > 1 and situation.grade(attachment.run) != Grade.FAILING:
        reason = f"The newest run counts, and {attachment.name} has no date."
        return missing(reason, f"Say when {attachment.name} was run, or set it aside")
    return None


def inconclusive(situation: Situation, slot: str) -> Finding | None:
    """The gap that an unfinished, small or unjudged run leaves in a check that it would otherwise pass."""
    attachment = situation.latest(slot)
    assert attachment
    assert attachment.run
    if why := why_inconclusive(attachment.run, situation.policy):
        reason = f"The run in {attachment.name} {why}, so it passes nothing."
        return about(attachment, False, reason, f"Attach a whole, full-sized {slot} run")
    return None


def build_change(situation: Situation) -> str:
    return "the tools or prompts changed" if situation.content.prompts else "the tool set changed"


def is_stale_for_build(situation: Situation, attachment: Attachment) -> bool:
    return attachment.predates_tools or attachment.tool_set not in ("", situation.build)


def about(attachment: Attachment, holds: bool, reason: str, remedy: str = "") -> Finding:
    """A finding that rests on a run. It is measured unless a person typed the run in, or said which it was."""
    run = attachment.run
    if run and attachment.stands_for:
        reason += f" The lead attests that the file's {run.model or 'unnamed model'} is {attachment.stands_for}."
    picked = attachment.chosen is not None
    if run and picked:
        scorer = getattr(run, "scorer", None)
        reason += f" Chosen from {len(attachment.runs)} runs{f', scored by {scorer}' if scorer else ''}."
    if attachment.ran_without:
        reason += f" It ran without {listed(attachment.ran_without)}."
    measured = not (attachment.entered or attachment.stands_for or picked)
    return judged(holds, reason, measured=measured, evidence=[attachment, attachment.proof], remedy=remedy)


def fresh(situation: Situation, check: Check) -> Finding:
    attachment = situation.latest(check.questions[0])
    if attachment is None or attachment.run is None:
        return missing("No run is attached.")
    if not (attachment.run.ran_at or attachment.ran_on):
        return missing(f"{attachment.name} has no date.", f"Say when {attachment.name} was run")
    ran = ran_at(attachment).astimezone(UTC).date()
    expires = ran + timedelta(situation.policy.run_days)
    in_date = ran <= situation.today <= expires
    finding = judged(
        in_date,
        f"Run on {day(ran)}."
        if in_date
        else f"Run on {day(ran)}, not within the last {situation.policy.run_days} days.",
        measured=not attachment.entered and attachment.run.ran_at is not None,
        evidence=[attachment],
        expires=expires,
    )
    if in_date and is_stale_for_build(situation, attachment):
        return replace(
            finding,
            status="stale",
            reason=f"Since this run, {build_change(situation)}.",
            remedy="Repeat the run, or confirm that it holds",
        )
    return finding
