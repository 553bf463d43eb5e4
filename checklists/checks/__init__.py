"""The functions behind the checks. In `default.yaml`, a check's `test` is a key of one of these two dicts."""

from collections.abc import Callable

from checklists.checklist import Check
from checklists.checks import (
    answers,
    approval,
    benchmark,
    bounds,
    cost,
    injection,
    inventory,
    model,
    reach,
    rollback,
    runs,
)
from checklists.findings import Finding
from checklists.situation import Situation
from checklists.tools import Tool

SYSTEM_TESTS: dict[str, Callable[[Situation, Check], Finding]] = {
    "yes": answers.yes,
    "proven": answers.proven,
    "stated": answers.stated,
    "access": model.access,
    "exact_snapshot": model.exact_snapshot,
    "pinned": model.pinned,
    "other_pins": model.other_pins,
    "prompts": model.prompts,
    "claims": model.claims,
    "inventory": inventory.declared,
    "classified": inventory.classified,
    "fallback": rollback.fallback,
    "drill": rollback.drill,
    "approval_load": approval.load,
    "ways_in": injection.ways_in,
    "injection_rate": injection.rate,
    "fresh": runs.fresh,
    "benchmark_run": benchmark.large_enough,
    "harness": benchmark.harness,
    "pass_rate": benchmark.pass_rate,
    "spend": cost.spend,
    "cost_per_pass": cost.within_limit,
    "spend_cap": cost.spend_cap,
}

TOOL_TESTS: dict[str, Callable[[Situation, Tool], Finding]] = {
    "bounded": bounds.bounded,
    "worst_call": bounds.worst_call,
    "gated": approval.gated,
    "identity": reach.identity,
    "allowlist": reach.allowlist,
}
