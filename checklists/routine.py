"""The routine term: whether it is offered, and whether a prompt edit's runs uphold what was signed."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from checklists.content import Answer, Attachment, Content
from checklists.rule import Verdict, decide, evaluate
from checklists.situation import Situation
from fieldkit.documents import BenchmarkRun

RATE_CHECKS = {"benchmark": "pass_rate", "injection": "injection_rate"}
RUN_NAMES = {"benchmark": "benchmark", "injection": "injection run"}


def demanded_runs(situation: Situation, verdict: Verdict) -> list[str]:
    """The kinds of run that each prompt edit would have to repeat. Empty if the term is not offered."""
    kinds = ["benchmark", "injection"] if situation.holds("ways_in") else ["benchmark"]
    checks = [verdict.result(RATE_CHECKS[kind]) for kind in kinds]
    return kinds if situation.content.prompts and all(check and check.status == "pass" for check in checks) else []


def with_runs(
    signed: Situation, signed_verdict: Verdict, prompts: dict[str, str], runs: Sequence[Attachment]
) -> Verdict:
    """The verdict with these prompts and runs in place of the signed ones.

    A check that they do not affect keeps its signed result, since an exception may be covering an expiry. So does the
    Foundation, which no run of the agent can undo.
    """
    slots = {run.slot for run in runs}
    kept = [attachment for attachment in signed.content.attachments if attachment.slot not in slots]
    content = signed.content.model_copy(update={"prompts": prompts, "attachments": [*kept, *runs]})
    _scale_bill(content, signed.benchmark, replace(signed, content=content).benchmark)
    today = evaluate(signed).results
    results = []
    for check in evaluate(replace(signed, content=content)).results:
        is_unaffected = check in today or signed.checklist.numbered[check.requirement].group == "foundation"
        results.append((signed_verdict.result(check.id) or check) if is_unaffected else check)
    return decide(signed.checklist, signed.callable_tools, results)


def _scale_bill(content: Content, old: BenchmarkRun | None, new: BenchmarkRun | None) -> None:
    """Scale a typed bill by the two runs' tokens. Without their counts the new run has no bill."""
    content.answers = dict(content.answers)
    bill = content.answers.pop("billed_total", None)
    before, after = _priced_tokens(old, content.prices), _priced_tokens(new, content.prices)
    if bill and bill.value and before and after:
        content.answers["billed_total"] = Answer(value=str(Decimal(bill.value) * after / before), by=bill.by)


def _priced_tokens(run: BenchmarkRun | None, prices: dict[str, Decimal]) -> Decimal | None:
    if run is None or run.input_tokens is None or run.output_tokens is None:
        return None
    if prices.get("input") and prices.get("output"):
        return run.input_tokens * prices["input"] + run.output_tokens * prices["output"]
    return Decimal(run.input_tokens + run.output_tokens)
