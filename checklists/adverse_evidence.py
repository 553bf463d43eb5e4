"""Evidence in a revision that tells against the agent, so that a reviewer hears of it even once it is removed."""

from dataclasses import replace

from checklists.content import Attachment
from checklists.rule import evaluate
from checklists.situation import Situation


def is_adverse(situation: Situation, attachment: Attachment) -> bool:
    """Whether its own figures miss the policy. No answer, waiver or choice among its runs changes this."""
    return attachment.disproves or any(situation.grade(run).is_bad for run in attachment.runs)


def is_failing(situation: Situation, attachment: Attachment) -> bool:
    """It is adverse, or a check fails on it when it is the only evidence under its question."""
    others = [other for other in situation.content.attachments if other.slot != attachment.slot]
    alone = situation.content.model_copy(update={"attachments": [*others, attachment], "waivers": {}})
    return is_adverse(situation, attachment) or any(
        check.status == "fail" and attachment.mark in check.evidence
        for check in evaluate(replace(situation, content=alone)).results
    )


def uncounted_failures(situation: Situation) -> list[tuple[Attachment, str]]:
    """The failing evidence that no check reads, each with the reason. Cited results are listed from the system's."""
    content = situation.content
    failures = [(removal.attachment, "Removed from the draft") for removal in content.removed if removal.failing]
    for attachment in content.attachments:
        counting = situation.latest(attachment.slot)
        if counting and counting.mark != attachment.mark and is_adverse(situation, attachment):
            failures.append((attachment, f"{counting.name} counts in its place"))
    return [(attachment, why) for attachment, why in failures if not attachment.results]
