"""Which evidence tells against the agent, so that a reviewer hears of it even once it is removed or outdated."""

from dataclasses import replace

from checklists.checklist import Policy
from checklists.checks.injection import is_over_limit
from checklists.content import Attachment
from checklists.rule import evaluate
from checklists.situation import Situation
from formats.documents import InjectionRun


def is_adverse(attachment: Attachment, policy: Policy) -> bool:
    """Whether its own figures miss the policy. No answer, waiver or choice among its runs changes this."""
    return (
        attachment.disproves
        or any(run.passes * 100 < policy.pass_percent * run.attempts for run in attachment.benchmarks)
        or any(False in dict(run.harness).values() for run in attachment.benchmarks)
        or any(_too_often_fooled(run, policy) for run in attachment.injections)
    )


def _too_often_fooled(run: InjectionRun, policy: Policy) -> bool:
    """A run that is merely too small says nothing against the agent, unless its plain rate is over the limit."""
    if run.attempts < policy.injection_attempts:
        return run.successes * 100 > policy.injection_percent * run.attempts
    return is_over_limit(run, policy)


def is_failing(at: Situation, attachment: Attachment) -> bool:
    """It is adverse, or a check fails on it when it is the only evidence under its question."""
    others = [other for other in at.content.attachments if other.slot != attachment.slot]
    alone = at.content.model_copy(update={"attachments": [*others, attachment], "waivers": {}})
    results = evaluate(replace(at, content=alone, system_drill=None)).results
    return is_adverse(attachment, at.policy) or any(
        result.status == "fail" and attachment.mark in result.evidence for result in results
    )


def set_aside(at: Situation) -> list[tuple[Attachment, str]]:
    """The failing evidence that no check reads, each with the reason."""
    found = [(removal.attachment, "Removed from the draft") for removal in at.content.removed if removal.failing]
    for one in at.content.attachments:
        counting = at.latest(one.slot)
        if counting and counting.mark != one.mark and is_adverse(one, at.policy):
            dated = " by a date that the lead gave" if one.ran_on or counting.ran_on else ""
            why = "Of another snapshot" if at.of_another_snapshot(one) else f"Older than {counting.name}{dated}"
            found.append((one, why))
    return found
