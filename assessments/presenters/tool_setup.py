"""The form that sets up a draft's tools in one press, and all that the press accepts."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from django.template.loader import render_to_string

from assessments.presenters.revision import RevisionPresenter
from assessments.services import suggestions, tool_setup
from assessments.services.conflicts import etag
from assessments.services.tool_servers import by_server
from checklists.checks.bounds import limits
from checklists.tools import EFFECTS, KINDS, PRIVILEGES, Tool
from fieldkit.wording import figure


class Suggestion(NamedTuple):
    """What is accepted for one tool. Tools with the same are shown together."""

    access: str
    effects: str
    worst_call: str
    bounds: str
    notes: tuple[str, ...]
    caution: str


@dataclass
class ServerSetup:
    setup: "ToolSetup"
    name: str  # empty for the tools that come from no server
    tools: list[Tool]

    @property
    def prefix(self) -> str:
        return etag(self.name)

    @cached_property
    def suggestions(self) -> list[tuple[Suggestion, list[Tool]]]:
        alike = defaultdict(list)
        for tool in self.tools:
            if tool_setup.is_waiting(tool) or tool_setup.offered_worst_call(tool):
                alike[self.setup.suggestion_for(tool)].append(tool)
        return sorted(alike.items(), key=lambda pair: (pair[0].access != "gated", not pair[0].worst_call))

    @cached_property
    def without_identity(self) -> list[Tool]:
        return list(filter(tool_setup.lacks_identity, self.tools))

    @cached_property
    def without_hosts(self) -> list[str]:
        return [tool.name for tool in self.tools if tool_setup.lacks_hosts(tool)]

    @cached_property
    def may_be_local(self) -> bool:
        return any(map(tool_setup.may_be_local, self.tools))

    @property
    def privilege(self) -> str:
        """The least that these tools can work with. That an identity cannot write is never assumed."""
        return "write" if any(map(KINDS["side_effect"], self.without_identity)) else ""

    @property
    def is_open(self) -> bool:
        return bool(self.suggestions or self.without_identity or self.without_hosts)


@dataclass
class ToolSetup:
    presenter: RevisionPresenter

    @property
    def etag(self) -> str:
        return tool_setup.tools_etag(self.presenter.content)

    @cached_property
    def every_server(self) -> list[ServerSetup]:
        groups = by_server(self.presenter.content.tools)
        return [ServerSetup(self, name, groups[name]) for name in sorted(groups, key=lambda name: (not name, name))]

    @cached_property
    def servers(self) -> list[ServerSetup]:
        return [server for server in self.every_server if server.is_open]

    @cached_property
    def waiting(self) -> list[str]:
        return self._names(tool_setup.is_waiting)

    @cached_property
    def without_calls(self) -> list[str]:
        return self._names(tool_setup.lacks_calls)

    @cached_property
    def with_open_objects(self) -> list[str]:
        return self._names(lambda tool: tool.name not in self._bounds_waived and bool(tool_setup.open_objects(tool)))

    @cached_property
    def with_open_sizes(self) -> list[str]:
        """The tools with a string or an array that a cap on a call's size would bound."""
        situation = self.presenter.situation
        if situation.content.answer(tool_setup.CAP_QUESTION):
            return []
        return self._names(
            lambda tool: (
                tool_setup.needs_bounds(tool)
                and tool.name not in self._bounds_waived
                and any(row.problem and row.argument.type in ("string", "array") for row in limits(situation, tool))
            )
        )

    def _helps_with(self, requirement: int) -> bool:
        if requirement == 4:
            return bool(self.with_open_objects or self._names(lambda tool: bool(tool_setup.offered_worst_call(tool))))
        if requirement == 5:
            return bool(self.without_calls)
        if requirement == 7:
            return any(server.without_identity for server in self.every_server)
        if requirement == 8:
            return any(server.without_hosts for server in self.every_server)
        return bool(self.servers or self.without_calls or self.with_open_objects)

    def fields_for(self, requirement: int) -> str:
        """The inside of the form as HTML, or nothing if it has nothing to ask on that requirement's page."""
        if not self._helps_with(requirement):
            return ""
        return render_to_string("assessments/requirements/tool_setup_fields.html", {"setup": self})

    def suggestion_for(self, tool: Tool) -> Suggestion:
        access = suggestions.class_of(tool) or ""
        worst_call = tool.worst_call or tool_setup.offered_worst_call(tool)
        if tool.confirmed:
            return Suggestion(access, tool.effects_in_words, worst_call, "", (), "")
        notes = []
        if tool.known_from:
            notes.append(f"As the team confirmed it for {tool.known_from}.")
        if tool.identity:
            rights = f" ({PRIVILEGES[tool.privilege].lower()})" if tool.privilege else ""
            notes.append(f"Runs as {tool.identity}{rights}.")
        if tool.hosts is not None:
            notes.append(f"May reach {', '.join(tool.hosts) or 'no host'}.")
        bounds = "; ".join(dict.fromkeys(_bounds_in_words(tool)))
        dangers = [effect for effect in tool.definition.suggested_effects if not effect.startswith("reads")]
        left_out = [EFFECTS[effect] for effect in dangers if tool.known_from and effect not in tool.effects]
        return Suggestion(access, tool.effects_in_words, worst_call, bounds, tuple(notes), ", ".join(left_out))

    @cached_property
    def redefined(self) -> list[tuple[Tool, Tool | None]]:
        """Each waiting tool whose definition changed, with the tool as it was last signed."""
        tools = [tool for tool in self.presenter.content.tools if tool.redefined and tool_setup.is_waiting(tool)]
        decision = self.presenter.revision.assessment.decision if tools else None
        signed = {tool.name: tool for tool in decision.frozen.content.tools} if decision else {}
        return [(tool, signed.get(tool.name)) for tool in tools]

    @cached_property
    def _bounds_waived(self) -> set[str]:
        return {result.tool for result in self.presenter.verdict.of(4) if result.status == "waived"}

    def _names(self, test: Callable[[Tool], bool]) -> list[str]:
        return [tool.name for tool in self.presenter.content.tools if test(tool)]


def _bounds_in_words(tool: Tool) -> Iterator[str]:
    for path, bound in tool.bounds.items():
        if bound.closed:
            within = path.removesuffix("*").removesuffix(".")
            yield f"no unknown keys in {within}" if within else "no unknown keys"
        if bound.minimum is not None:
            yield f"{path} is at least {figure(bound.minimum)}"
        if bound.maximum is not None:
            yield f"{path} is at most {figure(bound.maximum)}"
        if bound.size:
            yield f"{path} is up to {bound.size:,} long"
        if bound.required:
            yield f"{path} is required"
        if bound.rule:
            yield f"{path}: {bound.rule}"
