"""The rows of the tool tables on requirements 2, 4, 5, 7 and 8."""

from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlencode

from django.urls import reverse
from django.utils.html import format_html, format_html_join

from assessments.presenters.revision import RevisionPresenter
from assessments.presenters.tool_setup import ToolSetup
from assessments.services import suggestions
from assessments.services.conflicts import etag
from assessments.services.tools import part_etag
from checklists.checks.bounds import Limit, limits, must_be_required
from checklists.findings import CheckResult
from checklists.tools import KINDS, Tool, TypedBound

# For each requirement with a table: the kinds of callable tool in it (none: every tool), and the part that it edits.
TABLES = {
    2: ((), "class"),
    4: (("side_effect",), "worst"),
    5: (("dangerous", "gated"), "calls"),
    7: (("callable",), "identity"),
    8: (("egress",), "hosts"),
}
HIDDEN_FIELDS = "".join(
    f'<input type="hidden" name="{name}" value="{{}}">' for name in ("tool", "part", "seen", "requirement")
)
TONES = {"pass": "good", "waived": "warn", "stale": "warn", "fail": "bad", "missing": "muted"}


@dataclass
class ArgumentRow:
    tool: Tool
    limit: Limit

    @property
    def part(self) -> str:
        return f"bound:{self.limit.argument.path}"

    @property
    def path(self) -> str:
        """The dotted path as HTML that can wrap at each dot, with all but its last name muted."""
        *parents, name = self.limit.argument.path.split(".")
        above = format_html_join("", "{}.<wbr>", ((parent,) for parent in parents))
        if name == "*":
            return format_html('<code class="muted">{}</code> unknown keys', above)
        return format_html('<code><span class="muted">{}</span>{}</code>', above, name)

    @property
    def is_open(self) -> bool:
        """Whether the schema leaves it unbounded or optional, so that a lead can type in what the code enforces."""
        return bool(self.limit.argument.problem) or self.must_be_required

    @property
    def id(self) -> str:
        return f"argument-{etag([self.tool.name, self.part])}"

    @property
    def hidden_fields(self) -> str:
        return format_html(HIDDEN_FIELDS, self.tool.name, self.part, part_etag(self.tool, self.part), 4)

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
    presenter: RevisionPresenter
    requirement: int
    tool: Tool
    results: list[CheckResult]
    waive_url: str  # empty for a reader who cannot edit

    @cached_property
    def id(self) -> str:
        return f"tool-{etag(self.tool.name)}"

    @property
    def part(self) -> str:
        return TABLES[self.requirement][1]

    @cached_property
    def etag(self) -> str:
        return part_etag(self.tool, self.part)

    @property
    def hidden_fields(self) -> str:
        return format_html(HIDDEN_FIELDS, self.tool.name, self.part, self.etag, self.requirement)

    @property
    def small_calls_fields(self) -> str:
        return format_html(HIDDEN_FIELDS, self.tool.name, "small", part_etag(self.tool, "small"), self.requirement)

    @cached_property
    def arguments(self) -> list[ArgumentRow]:
        tool_limits = limits(self.presenter.situation, self.tool) if self.requirement == 4 else []
        return [ArgumentRow(self.tool, limit) for limit in tool_limits]

    @property
    def access(self) -> str:
        return suggestions.class_of(self.tool) or ""

    @property
    def needs_work(self) -> bool:
        if self.requirement == 2:
            return not self.tool.confirmed
        uncounted = self.requirement == 5 and self.tool.access == "gated" and self.tool.calls_per_day is None
        return uncounted or any(result.is_gap for result in self.results)

    @property
    def cell(self) -> str:
        if self.requirement == 2:
            if self.tool.confirmed:
                return format_html('<span class="good">{}</span>', "Confirmed")
            words = f"Suggested: {self.access}" if self.access else "No suggestion"
            words += f", as confirmed for {self.tool.known_from}" if self.tool.known_from else ""
            return format_html('<span class="warn">{}{}</span>', "Redefined. " if self.tool.redefined else "", words)
        if not self.results:
            return format_html('<span class="good">{}</span>', "Gated by choice")
        worst = next((result for result in self.results if result.status != "pass"), self.results[0])
        words = "Passes" if worst.status == "pass" else worst.reason
        if worst.status == "fail" and (loose := sum(bool(row.limit.problem) for row in self.arguments)):
            words = f"{'Arbitrary code. ' if 'runs_code' in self.tool.effects else ''}{loose:,} unbounded"
        shown = format_html('<span class="{}">{}</span>', TONES[worst.status], words)
        if not (self.waive_url and self.presenter.may_waive(worst)):
            return shown
        url = f"{self.waive_url}?{urlencode({'check': worst.id})}"
        return format_html('{} <a href="{}">Waive<span class="hidden"> for {}</span></a>', shown, url, self.tool.name)


def tool_rows(presenter: RevisionPresenter, requirement: int, *, editable: bool) -> list[ToolRow]:
    if requirement not in TABLES:
        return []
    kinds = [KINDS[kind] for kind in TABLES[requirement][0]]
    tools = presenter.content.tools
    if kinds:
        tools = [tool for tool in presenter.situation.callable_tools if any(is_kind(tool) for is_kind in kinds)]
    results: dict[str, list[CheckResult]] = {}
    for result in presenter.verdict.of(requirement):
        results.setdefault(result.tool, []).append(result)
    waive_url = reverse("waive", args=[presenter.revision.assessment_id]) if editable else ""
    return [ToolRow(presenter, requirement, tool, results.get(tool.name, []), waive_url) for tool in tools]


def result_cells(rows: list[ToolRow]) -> dict[str, str]:
    """The parts of a table, and of the form above it, that a save can change, by element id."""
    every: list[ToolRow | ArgumentRow] = [*rows, *(argument for row in rows for argument in row.arguments)]
    cells = {f"{row.id}-result": row.cell for row in every}
    if rows:
        cells["tool-setup"] = ToolSetup(rows[0].presenter).fields_for(rows[0].requirement)
    return cells
