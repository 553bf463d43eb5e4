"""Which evidence tells against the agent, so that a reviewer hears of it even once it is removed."""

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
