"""Requirement 10: what a passing task costs."""

from dataclasses import dataclass, replace
from decimal import Decimal

from checklists.checklist import Check
from checklists.checks import answers, runs
from checklists.findings import Finding, judged, missing
from checklists.situation import Situation
from fieldkit.documents import BenchmarkRun
from fieldkit.wording import counted, dollars


@dataclass(frozen=True)
class Cost:
    per_pass: Decimal
    estimate: Decimal | None  # at today's prices, where they have changed
    limit: Decimal | None


def total(situation: Situation) -> Decimal | None:
    """The gateway's figure, or else the billed total. Never a client's estimate."""
    if situation.holds("no_gateway_spend"):
        return situation.number("billed_total") or None
    return situation.benchmark.spend if situation.benchmark else None


def cost(situation: Situation, prices: dict[str, Decimal] | None = None) -> Cost | None:
    """Dollars per passing task, and the same re-estimated at `prices` (by default the pinned ones)."""
    attachment, run, spent = situation.latest("benchmark"), situation.benchmark, total(situation)
    if attachment is None or run is None or not run.passes or spent is None:
        return None
    per_pass = spent / run.passes
    factor = _price_factor(run, attachment.prices, situation.content.prices if prices is None else prices)
    return Cost(per_pass, None if factor == 1 else per_pass * factor, situation.number("cost_limit"))


def _price_factor(run: BenchmarkRun, then: dict[str, Decimal], now: dict[str, Decimal]) -> Decimal:
    """The run's cost at the new prices over its cost at the old. Without token counts, the steeper rise decides."""
    tokens = {"input": run.input_tokens, "output": run.output_tokens}
    if not all(tokens.values()):
        return max((now[side] / then[side] for side in tokens if then.get(side) and side in now), default=Decimal(1))
    before, after = (
        sum((card.get(side, 0) * Decimal(count or 0) for side, count in tokens.items()), Decimal(0))
        for card in (then, now)
    )
    return after / before if before and after else Decimal(1)


def spend(situation: Situation, check: Check) -> Finding:
    attachment, run, spent = situation.latest("benchmark"), situation.benchmark, total(situation)
    if attachment and spent and not situation.holds("no_gateway_spend"):
        return runs.about(attachment, True, f"The gateway charged {dollars(spent)}.")
    if spent:
        proof = answers.proof(situation, "billed_total")
        basis = "attested" if proof.status == "pass" else proof.basis
        return replace(proof, reason=f"Billed {dollars(spent)}. {proof.reason}", basis=basis)
    if attachment and run and run.spend:
        return runs.about(attachment, False, f"The file's {dollars(run.spend)} is not the gateway's figure.")
    return missing("The spend is unknown.")


def within_limit(situation: Situation, check: Check) -> Finding:
    attachment, run, costs = situation.latest("benchmark"), situation.benchmark, cost(situation)
    if problem := runs.unusable(situation, "benchmark"):
        return problem
    assert attachment
    assert run
    if not run.passes:
        return runs.about(attachment, False, "No attempt passed, so no task has a price.")
    if problem := runs.inconclusive(situation, "benchmark"):
        return problem
    if costs is None:
        return missing("The spend is unknown.", "Enter the billed total, with proof")
    figures = f"{dollars(costs.per_pass)} per passing task, over {counted(run.passes, 'passing attempt')}"
    if costs.estimate is not None:
        figures += f"; an estimated {dollars(costs.estimate)} at the new prices"
    if costs.limit is None:
        return missing(f"{figures}. No limit is set.", "Set the most that a passing task may cost")
    within = max(costs.per_pass, costs.estimate or 0) <= costs.limit
    reason = f"{figures}. The limit is {dollars(costs.limit)}."
    finding = runs.about(attachment, within, reason, "Bring the cost within the limit")
    return replace(finding, basis="attested") if situation.holds("no_gateway_spend") else finding


def spend_cap(situation: Situation, check: Check) -> Finding:
    finding = answers.stated(situation, check)
    if finding.status == "pass" and not any(character.isdigit() for character in finding.reason):
        return judged(False, f"“{finding.reason}” names no amount.", remedy="Give the spend cap as an amount")
    return finding
