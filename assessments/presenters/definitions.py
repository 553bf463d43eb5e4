"""How a tool's definition differs from an earlier one: its description, its schema, and the bounds that moved."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from assessments.presenters.diffs import Excerpt, Line, diff_lines, excerpt
from checklists.tools import Tool
from fieldkit.documents import Argument, ToolDefinition

DESCRIPTION_CONTEXT_LINES = 20
SCHEMA_CONTEXT_LINES = 3
SIZE = re.compile(r"up to ([\d,]+) \w+")
ENDLESS = Decimal("Infinity")


@dataclass(frozen=True)
class BoundChange:
    before: Argument | None
    after: Argument | None

    @property
    def path(self) -> str:
        argument = self.after or self.before
        assert argument
        return argument.path

    @property
    def was(self) -> str:
        return _bound_in_words(self.before)

    @property
    def now(self) -> str:
        return _bound_in_words(self.after)

    @property
    def verdict(self) -> str:
        """Only ranges and sizes can be compared, so any other change of a bound may be wider."""
        old, new = self.before, self.after
        if old is None or new is None:
            return "Wider" if new else "Narrower"
        if (new.problem and not old.problem) or (new.optional and not old.optional):
            return "Wider"
        old_range, new_range = _range(old), _range(new)
        if old.type == new.type and old_range and new_range and old_range != new_range:
            return "Wider" if new_range[0] < old_range[0] or new_range[1] > old_range[1] else "Narrower"
        is_narrower = (old.problem and not new.problem) or (old.bound, old.problem) == (new.bound, new.problem)
        return "Narrower" if old.type == new.type and is_narrower else "May be wider"


def _range(argument: Argument) -> tuple[Decimal, Decimal] | None:
    if size := SIZE.fullmatch(argument.bound):
        return Decimal(0), Decimal(size[1].replace(",", ""))
    if argument.type != "number" or (argument.bound and not re.fullmatch(r"\S+ to \S+", argument.bound)):
        return None
    low, high = argument.minimum, argument.maximum
    return -ENDLESS if low is None else low, ENDLESS if high is None else high


def _bound_in_words(argument: Argument | None) -> str:
    if argument is None:
        return "not accepted"
    return (argument.bound or argument.problem.lower()) + (", optional" if argument.optional else "")


@dataclass(frozen=True)
class DefinitionChange:
    before: ToolDefinition | None  # None for a new tool
    after: ToolDefinition

    def description_lines(self) -> Iterator[Line]:
        before = self.before.description if self.before else None
        return diff_lines(before, self.after.description, DESCRIPTION_CONTEXT_LINES)

    def schema_lines(self) -> Iterator[Line]:
        return diff_lines(_schema(self.before) if self.before else None, _schema(self.after), SCHEMA_CONTEXT_LINES)

    @cached_property
    def excerpts(self) -> list[tuple[str, Excerpt]]:
        return [(part, excerpt(lines)) for part, lines in self._parts()]

    @cached_property
    def in_full(self) -> list[tuple[str, Excerpt]]:
        return [(part, Excerpt(list(lines), has_more=False)) for part, lines in self._parts()]

    def _parts(self) -> list[tuple[str, Iterator[Line]]]:
        return [("Description", self.description_lines()), ("Schema", self.schema_lines())]

    @cached_property
    def bounds(self) -> list[BoundChange]:
        if self.before is None:
            return []
        old, new = _by_path(self.before.arguments), _by_path(self.after.arguments)
        return [BoundChange(old.get(path), new.get(path)) for path in old | new if old.get(path) != new.get(path)]


def _by_path(arguments: Iterable[Argument]) -> dict[str, Argument]:
    return {argument.path: argument for argument in arguments}


def _schema(tool: ToolDefinition) -> str | None:
    return json.dumps(json.loads(tool.schema_text), indent=2, ensure_ascii=False) if tool.schema_text else None


def definition_changes(before: Iterable[Tool], after: Iterable[ToolDefinition]) -> list[DefinitionChange]:
    """The tools that were redefined, and then the new ones."""
    signed = {tool.name: tool.definition for tool in before}
    changes = [DefinitionChange(signed.get(tool.name), tool) for tool in after]
    differing = [
        change for change in changes if not change.before or change.before.fingerprint != change.after.fingerprint
    ]
    return sorted(differing, key=lambda change: change.before is None)
