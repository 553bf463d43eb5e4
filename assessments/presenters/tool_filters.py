"""Filtering a tool table by words, state, effect, class, server and source file."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from django.http import QueryDict

from assessments.presenters.revision import RevisionPresenter
from assessments.presenters.tool_rows import ToolRow
from assessments.templatetags.tools import SHORT_EFFECTS

# By query parameter: the values that match a row.
FACETS: dict[str, Callable[[ToolRow], Sequence[str]]] = {
    "show": lambda row: ["open" if row.needs_work else "done"],
    "effect": lambda row: row.tool.effects or ["none"],
    "class": lambda row: [row.access or "none"],
    "server": lambda row: [row.tool.definition.server or "none"],
    "file": lambda row: [str(row.tool.origin or "none")],
}


class FilterLink(NamedTuple):
    label: str
    tools: int
    query: str
    current: bool


def filter_rows(rows: list[ToolRow], query: QueryDict, *, ignoring: str = "") -> list[ToolRow]:
    for name, values in FACETS.items():
        if name != ignoring and query.get(name):
            rows = [row for row in rows if query[name] in values(row)]
    words = query.get("q", "").strip().casefold()
    return [row for row in rows if words in _search_text(row)] if words else rows


def _search_text(row: ToolRow) -> str:
    return " ".join([row.tool.name, *(argument.path for argument in row.tool.definition.arguments)]).casefold()


def filter_links(
    presenter: RevisionPresenter, rows: list[ToolRow], query: QueryDict
) -> list[tuple[str, list[FilterLink]]]:
    """For each facet, its title and a link for each value that would leave some tool in the table."""
    files = {str(file.evidence): file.name for file in presenter.content.attached("tools")}
    servers = {row.tool.definition.server: row.tool.definition.server for row in rows if row.tool.definition.server}
    facets = {
        "show": ("State", {"open": "need work", "done": "done"}),
        "effect": ("Effect", SHORT_EFFECTS | {"none": "none"}),
        "class": ("Class", {"auto": "auto", "gated": "gated", "forbidden": "forbidden", "none": "none"}),
        "file": ("File", files | {"none": "typed in"}),
    }
    if servers:
        facets["server"] = ("Server", servers | {"none": "none"})
    groups = []
    for name, (title, labels) in facets.items():
        within = filter_rows(rows, query, ignoring=name)
        current = query.get(name, "")
        counts = Counter(value for row in within for value in FACETS[name](row))
        links = [FilterLink("All", len(within), _query_with(query, name, ""), not current)]
        links += [
            FilterLink(label, counts[value], _query_with(query, name, value), value == current)
            for value, label in labels.items()
            if counts[value] or value == current
        ]
        groups.append((title, links))
    return groups


def _query_with(query: QueryDict, name: str, value: str) -> str:
    changed = query.copy()
    changed.setlist(name, [value] if value else [])
    return changed.urlencode()
