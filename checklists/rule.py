"""The decision rule: from a situation to each check's result, the ceiling and the withheld tools."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from checklists.checklist import Check, Checklist, Requirement
from checklists.checks import SYSTEM_TESTS, TOOL_TESTS
from checklists.findings import TOOLS_UNCONFIRMED, CheckResult, Finding
from checklists.situation import Situation
from checklists.tools import KINDS, Tool
from fieldkit.wording import day, listed

NOT_APPLICABLE = Finding("pass", "Does not apply to this agent.")


class Outcome(StrEnum):
    WAIT = "wait"
    TRIAL = "trial"
    CONTAIN = "contain"
    DEPLOY = "deploy"

    @property
    def label(self) -> str:
        return self.value.capitalize()

    @property
    def rank(self) -> int:
        return list(Outcome).index(self)


@dataclass(frozen=True)
class Verdict:
    ceiling: Outcome
    withheld: tuple[str, ...]
    results: tuple[CheckResult, ...]
    between: dict[Outcome, tuple[str, ...]]  # for each higher outcome, the ids of the gaps in its way

    @property
    def gaps(self) -> list[CheckResult]:
        return [result for result in self.results if result.is_gap]

    @property
    def tally(self) -> Counter[str]:
        """How many checks pass as measured, pass as attested, or are waived."""
        met = (result for result in self.results if result.applies and not result.is_gap)
        return Counter("waived" if result.status == "waived" else result.basis for result in met)

    def of(self, requirement: int) -> list[CheckResult]:
        return [result for result in self.results if result.requirement == requirement]

    def result(self, result_id: str) -> CheckResult | None:
        return next((result for result in self.results if result.id == result_id), None)


def evaluate(situation: Situation) -> Verdict:
    """Run every check, and decide. A pure function."""
    results = []
    for requirement in situation.checklist.requirements:
        stale = situation.stale_reasons(requirement)
        for check in requirement.checks:
            results += [
                _check_result(situation, requirement, check, tool, finding, stale)
                for tool, finding in _findings(situation, check)
            ]
    return decide(situation.checklist, situation.callable_tools, results)


def _findings(situation: Situation, check: Check) -> Iterator[tuple[str, Finding]]:
    """Run one check. Yields a tool's name (or "" for the whole system) with each finding."""
    if not situation.holds(check.when):
        yield "", NOT_APPLICABLE
    elif not check.each:
        yield "", SYSTEM_TESTS[check.test](situation, check)
    elif tools := situation.tools_of(check.each):
        yield from ((tool.name, TOOL_TESTS[check.test](situation, tool)) for tool in tools)
    else:
        yield "", NOT_APPLICABLE if situation.tools_known else TOOLS_UNCONFIRMED


def _check_result(
    situation: Situation, requirement: Requirement, check: Check, tool: str, finding: Finding, stale: list[str]
) -> CheckResult:
    result_id = f"{check.id}:{tool}" if tool else check.id
    status, reason, expires = finding.status, finding.reason, finding.expires
    remedy = finding.remedy or check.remedy.replace("{tool}", tool)
    if stale and status == "pass":
        status, reason = "stale", f"{reason} Since then: {listed(stale)}."
        remedy = f"Confirm {requirement.title.lower()}, or attach new evidence"
    waiver = situation.content.waivers.get(result_id)
    if status != "pass" and waiver and waiver.expires >= situation.today and requirement.group != "foundation":
        status, reason, expires = "waived", f"{reason} Waived until {day(waiver.expires)}.", waiver.expires
    return CheckResult(
        id=result_id,
        requirement=requirement.number,
        title=check.title,
        status=status,
        reason=reason,
        basis=finding.basis,
        evidence=finding.evidence,
        remedy="" if status == "pass" else remedy,
        expires=expires if status in ("pass", "waived") else None,
        tool=tool,
        applies=finding is not NOT_APPLICABLE or status != "pass",
    )


def withheld_by(gap: CheckResult, checklist: Checklist, callable_tools: Sequence[Tool]) -> list[str]:
    """The gap's own tool, or else the tools of the kinds that its requirement withholds."""
    if gap.tool:
        return [gap.tool]
    kinds = [KINDS[kind] for kind in checklist.numbered[gap.requirement].withholds]
    return [tool.name for tool in callable_tools if any(kind(tool) for kind in kinds)]


def decide(checklist: Checklist, callable_tools: Sequence[Tool], results: Sequence[CheckResult]) -> Verdict:
    """Work out the ceiling and the withheld tools. Closing a gap never lowers the ceiling or withholds more."""
    gaps: dict[str, list[CheckResult]] = {"foundation": [], "control": [], "proof": []}
    for result in results:
        if result.is_gap:
            gaps[checklist.numbered[result.requirement].group].append(result)

    blocking: dict[str, list[CheckResult]] = {tool.name: [] for tool in callable_tools}
    for gap in gaps["control"]:
        for name in withheld_by(gap, checklist, callable_tools):
            blocking[name].append(gap)

    # Trial needs one usable tool. If all are withheld, count the gaps of the tool that has fewest.
    to_trial = gaps["foundation"] + min(blocking.values(), key=len, default=[])
    needs = {
        Outcome.TRIAL: to_trial,
        Outcome.CONTAIN: to_trial + gaps["proof"],
        Outcome.DEPLOY: gaps["foundation"] + gaps["control"] + gaps["proof"],
    }
    return Verdict(
        ceiling=next((outcome for outcome in reversed(needs) if not needs[outcome]), Outcome.WAIT),
        withheld=tuple(name for name, blocks in blocking.items() if blocks),
        results=tuple(results),
        between={outcome: tuple(gap.id for gap in need) for outcome, need in needs.items() if need},
    )
