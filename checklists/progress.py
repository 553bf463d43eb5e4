"""How far each requirement has come, as lists, menus and summaries show it."""

from dataclasses import dataclass

from checklists.checklist import Checklist, Requirement
from checklists.rule import Verdict
from fieldkit.wording import counted

HIGHLIGHTS = {"drill": "Rollback", "injection_rate": "Injection", "pass_rate": "Benchmark", "cost_per_pass": "Cost"}


@dataclass(frozen=True)
class Progress:
    requirement: Requirement
    square: str  # m: met, w: met by a waiver, g: a gap, t: still to do
    words: str

    @property
    def tone(self) -> str:
        return {"m": "good", "w": "warn", "g": "bad", "t": "muted"}[self.square]


def progress(checklist: Checklist, verdict: Verdict, *, final: bool = False) -> list[Progress]:
    """Once a revision is `final`, what was left unanswered is a gap like any other."""
    statuses: dict[int, list[str]] = {number: [] for number in checklist.numbered}
    for result in verdict.results:
        statuses[result.requirement].append(result.status)
    return [_progress(checklist.numbered[number], own, final) for number, own in statuses.items()]


def _progress(requirement: Requirement, statuses: list[str], final: bool) -> Progress:
    gaps = statuses.count("fail") + (statuses.count("missing") if final else 0)
    if gaps:
        return Progress(requirement, "g", counted(gaps, "gap"))
    if "stale" in statuses:
        return Progress(requirement, "g", "Stale")
    if "missing" in statuses:
        return Progress(requirement, "t", "To do")
    return Progress(requirement, "w", "Waived") if "waived" in statuses else Progress(requirement, "m", "Met")


def squares(checklist: Checklist, verdict: Verdict, *, final: bool = False) -> str:
    """A letter for each requirement, which lists draw as a row of squares."""
    return "".join(step.square for step in progress(checklist, verdict, final=final))


def highlights(verdict: Verdict) -> list[tuple[str, str]]:
    """What the team's own runs showed."""
    checks = ((label, verdict.result(check)) for check, label in HIGHLIGHTS.items())
    return [(label, result.reason) for label, result in checks if result and result.applies]
