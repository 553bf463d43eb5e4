"""The rows of the tool tables on requirements 2, 4, 5, 7 and 8."""

from dataclasses import dataclass
from functools import cached_property

from django.utils.html import format_html

from assessments.drafting import token
from assessments.inventory import part_token
from assessments.views.sheet import Sheet
from checklists.checks.bounds import Limit, limits, must_be_required
from checklists.results import Result
from checklists.tools import KINDS, Tool, TypedBound

# For each requirement with a table: the kinds of callable tool in it (none: every tool), and the part that it edits.
TABLES = {
    2: ((), "class"),
    4: (("side_effect",), "worst"),
    5: (("dangerous", "gated"), "calls"),
    7: (("callable",), "identity"),
    8: (("egress",), "hosts"),
}
TONES = {"pass": "good", "waived": "warn", "stale": "warn", "fail": "bad", "missing": "muted"}


@dataclass
class ArgumentRow:
    tool: Tool
    limit: Limit

    @property
    def part(self) -> str:
        return f"bound:{self.limit.argument.path}"

    @property
    def id(self) -> str:
        return f"argument-{token([self.tool.name, self.part])}"

    @property
    def seen(self) -> str:
        return part_token(self.tool, self.part)

    @property
    def typed(self) -> TypedBound:
        return self.tool.bounds.get(self.limit.argument.path) or TypedBound()

    @property
    def must_be_required(self) -> bool:
        return must_be_required(self.limit.argument, self.tool)

    @property
    def cell(self) -> str:
        if self.limit.problem:
            return format_html('<span class="bad">{}</span>', self.limit.problem)
        if "runs_code" in self.tool.effects:
            return format_html('<span class="warn">{}</span>', "Arbitrary code")
        note = f"Attested: {self.limit.bound}" if self.limit.attested else ""
        return format_html('<span class="good">Bounded</span><small>{}</small>', note)


@dataclass
class ToolRow:
    sheet: Sheet
    requirement: int
    tool: Tool
    results: list[Result]

    @cached_property
    def id(self) -> str:
        return f"tool-{token(self.tool.name)}"

    @property
    def part(self) -> str:
        return TABLES[self.requirement][1]

    @cached_property
    def seen(self) -> str:
        return part_token(self.tool, self.part)

    @cached_property
    def arguments(self) -> list[ArgumentRow]:
        found = limits(self.sheet.at, self.tool) if self.requirement == 4 else []
        return [ArgumentRow(self.tool, limit) for limit in found]

    @property
    def needs_work(self) -> bool:
        if self.requirement == 2:
            return not self.tool.confirmed
        uncounted = self.requirement == 5 and self.tool.access == "gated" and self.tool.calls_per_day is None
        return uncounted or any(result.is_gap for result in self.results)

    @property
    def cell(self) -> str:
        if self.requirement == 2:
            waiting = "Redefined: confirm it again" if self.tool.redefined else "Not confirmed"
            tone, words = ("good", "Confirmed") if self.tool.confirmed else ("warn", waiting)
        elif self.results:
            worst = next((result for result in self.results if result.status != "pass"), self.results[0])
            tone, words = TONES[worst.status], "Passes" if worst.status == "pass" else worst.reason
        else:
            tone, words = "good", "Gated by choice"
        return format_html('<span class="{}">{}</span>', tone, words)


def tool_rows(sheet: Sheet, requirement: int) -> list[ToolRow]:
    if requirement not in TABLES:
        return []
    kinds = [KINDS[kind] for kind in TABLES[requirement][0]]
    tools = [t for t in sheet.at.callable_tools if any(kind(t) for kind in kinds)] if kinds else sheet.content.tools
    results: dict[str, list[Result]] = {}
    for result in sheet.verdict.of(requirement):
        results.setdefault(result.tool, []).append(result)
    return [ToolRow(sheet, requirement, tool, results.get(tool.name, [])) for tool in tools]


def cells(rows: list[ToolRow]) -> dict[str, str]:
    """The parts of a table that a save can change, by element id."""
    every: list[ToolRow | ArgumentRow] = [*rows, *(argument for row in rows for argument in row.arguments)]
    return {f"{row.id}-result": row.cell for row in every}
