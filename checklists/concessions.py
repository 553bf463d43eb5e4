"""What each approving reviewer must accept by name: the waivers, and a lowered pass rate."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from checklists.checks.benchmark import lowered_rate, sample
from checklists.content import Content
from checklists.findings import CheckResult
from checklists.rule import Verdict, withheld_by
from checklists.situation import Situation
from fieldkit.wording import counted, figure, listed

LOWERED_RATE = "lower_pass_percent"
MAX_TOOLS_IN_TITLE = 3


@dataclass(frozen=True)
class Concession:
    """A departure from the checklist. One waiver of one check is one concession, however many tools it covers."""

    id: str  # that of its first check result, or `LOWERED_RATE`
    title: str
    finding: str
    reason: str = ""
    expires: date | None = None
    tools: tuple[str, ...] = ()  # empty in version 1 of the database, which has a concession for each tool

    @property
    def result_ids(self) -> list[str]:
        if self.id == LOWERED_RATE:
            return ["pass_rate"]
        return [f"{self.id.partition(':')[0]}:{tool}" for tool in self.tools] or [self.id]


def group_waived(content: Content, results: Iterable[CheckResult]) -> list[list[CheckResult]]:
    """The waived results, with those together that share their check, reason and last day."""
    groups = defaultdict(list)
    for result in results:
        if result.status == "waived":
            waiver = content.waivers[result.id]
            groups[result.check, waiver.reason, waiver.expires].append(result)
    return list(groups.values())


def concessions(situation: Situation, verdict: Verdict) -> list[Concession]:
    items = [_waiver(situation.content, group) for group in group_waived(situation.content, verdict.results)]
    if (rate := lowered_rate(situation)) is not None and situation.benchmark:
        title = f"A pass rate of {figure(rate)}% in place of {figure(situation.policy.pass_percent)}%"
        items.append(Concession(LOWERED_RATE, title, f"{sample(situation.benchmark)}."))
    return items


def _waiver(content: Content, group: list[CheckResult]) -> Concession:
    first, waiver = group[0], content.waivers[group[0].id]
    tools = tuple(result.tool for result in group if result.tool)
    by_finding = defaultdict(list)
    for result in group:
        by_finding[result.reason.rpartition(" Waived until")[0]].append(result.tool)
    title = f"{first.requirement}. {first.title}"
    if tools:
        title += f": {listed(tools) if len(tools) <= MAX_TOOLS_IN_TITLE else counted(len(tools), 'tool')}"
    findings = [
        f"{listed(names, len(names))}: {finding}" if len(group) > 1 else finding
        for finding, names in by_finding.items()
    ]
    return Concession(first.id, title, " ".join(findings), waiver.reason, waiver.expires, tools)


def terms_of(concession: Concession, situation: Situation, verdict: Verdict) -> set[tuple[object, ...]]:
    """All that accepting it agrees to. Whoever has accepted each of these before has nothing new to accept.

    There is a term for each check result, and one for each tool that the gap would otherwise withhold.
    """
    ids = set(concession.result_ids)
    granted = concession.title if concession.id == LOWERED_RATE else (concession.reason, concession.expires)
    tools = {tool.name: tool for tool in situation.callable_tools}
    terms: set[tuple[object, ...]] = set()
    for result in (result for result in verdict.results if result.id in ids):
        term = (situation.content.snapshot, result.id, result.reason, result.evidence, granted)
        terms.add(term)
        for name in withheld_by(result, situation.checklist, situation.callable_tools):
            tool = tools[name]
            # A waiver about the whole system is not about any tool's wording.
            definition = tool.definition.fingerprint if result.tool else name
            terms.add((*term, definition, tool.access, frozenset(tool.effects)))
    return terms
