"""Narrowing a tool table: by words, state, effect, class and source file, all at once."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from django.http import QueryDict

from assessments.presenters.revision import RevisionPresenter
from assessments.presenters.tool_rows import ToolRow
from assessments.templatetags.tools import SHORT_EFFECTS

# By its name in the query: the values under which a row is found.
FACETS: dict[str, Callable[[ToolRow], Sequence[str]]] = {
    "show": lambda row: ["open" if row.needs_work else "done"],
    "effect": lambda row: row.tool.effects or ["none"],
    "class": lambda row: [row.access or "none"],
    "file": lambda row: [str(row.tool.origin or "none")],
}


class Link(NamedTuple):
    label: str
    tools: int
    query: str
    current: bool


def narrowed(rows: list[ToolRow], query: QueryDict, ignoring: str = "") -> list[ToolRow]:
    for name, values in FACETS.items():
        if name != ignoring and query.get(name):
            rows = [row for row in rows if query[name] in values(row)]
    words = query.get("q", "").strip().casefold()
    return [row for row in rows if words in _searched(row)] if words else rows


def _searched(row: ToolRow) -> str:
    return " ".join([row.tool.name, *(argument.path for argument in row.tool.definition.arguments)]).casefold()


def offered(sheet: RevisionPresenter, rows: list[ToolRow], query: QueryDict) -> list[tuple[str, list[Link]]]:
    """For each facet, its title and a link for each value that would leave some tool in the table."""
    files = {str(file.evidence): file.name for file in sheet.content.attached("tools")}
    facets = {
        "show": ("State", {"open": "need work", "done": "done"}),
        "effect": ("Effect", SHORT_EFFECTS | {"none": "none"}),
        "class": ("Class", {"auto": "auto", "gated": "gated", "forbidden": "forbidden", "none": "none"}),
        "file": ("File", files | {"none": "typed in"}),
    }
    found = []
    for name, (title, labels) in facets.items():
        within, current = narrowed(rows, query, ignoring=name), query.get(name, "")
        counts = Counter(value for row in within for value in FACETS[name](row))
        links = [Link("All", len(within), _with(query, name, ""), not current)]
        links += [
            Link(label, counts[value], _with(query, name, value), value == current)
            for value, label in labels.items()
            if counts[value] or value == current
        ]
        found.append((title, links))
    return found


def _with(query: QueryDict, name: str, value: str) -> str:
    changed = query.copy()
    changed.setlist(name, [value] if value else [])
    return changed.urlencode()
