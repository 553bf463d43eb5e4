"""Setting up a draft's tools in one step: accepting what is suggested, and filling in what is still blank."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from django.db import transaction
from django.db.models import Q

from assessments.services import answers, known_tools, suggestions
from assessments.services.conflicts import etag, last_change
from assessments.services.drafts import edit_draft
from assessments.services.tools import set_part
from checklists.checks.bounds import worst_call_from_bounds
from checklists.content import Content
from checklists.tools import KINDS, Privilege, Tool
from fieldkit.errors import UserError
from fieldkit.wording import counted, listed
from teams.models import Member

CAP_QUESTION = "call_size_cap"


@dataclass(frozen=True)
class ServerEntries:
    identity: str = ""
    privilege: Privilege | None = None
    hosts: list[str] | None = None
    local: bool = False  # its tools do not reach the network


@dataclass(frozen=True)
class Entries:
    servers: Mapping[str, ServerEntries] = field(default_factory=dict)  # "" for the tools that come from none
    calls_per_day: int | None = None  # to each gated tool
    closed: bool = False  # the code refuses unknown keys
    call_size_cap: int | None = None


def tools_etag(content: Content) -> str:
    return etag(content.tools)


def is_waiting(tool: Tool) -> bool:
    """It is not confirmed, and has a suggestion to accept."""
    return not tool.confirmed and suggestions.access(tool) is not None


def is_callable(tool: Tool) -> bool:
    """Whether it will be, once the suggestions are accepted."""
    return suggestions.class_of(tool) in ("auto", "gated")


def lacks_identity(tool: Tool) -> bool:
    return is_callable(tool) and not (tool.identity and tool.privilege)


def lacks_hosts(tool: Tool) -> bool:
    return is_callable(tool) and KINDS["egress"](tool) and tool.hosts is None


def may_be_local(tool: Tool) -> bool:
    """It is from a server, and that it reaches the network is only a guess or has no allowlist yet."""
    from_server = bool(tool.definition.server) and KINDS["network"](tool)
    return from_server and (is_waiting(tool) or lacks_hosts(tool))


def lacks_calls(tool: Tool) -> bool:
    return suggestions.class_of(tool) == "gated" and tool.calls_per_day is None


def needs_bounds(tool: Tool) -> bool:
    return is_callable(tool) and KINDS["side_effect"](tool)


def open_objects(tool: Tool) -> list[str]:
    """The paths at which it admits unknown keys."""
    closed = {path for path, bound in tool.bounds.items() if bound.closed}
    arguments = tool.definition.arguments if needs_bounds(tool) else ()
    return [arg.path for arg in arguments if arg.type == "object" and arg.problem and arg.path not in closed]


def offered_worst_call(tool: Tool) -> str:
    return worst_call_from_bounds(tool) if needs_bounds(tool) and not tool.worst_call else ""


def set_up(member: Member, assessment_id: int, entries: Entries, seen: str, now: datetime) -> list[str]:
    """Confirm the waiting tools with their offered worst calls, and fill blanks from `entries`. Returns those changed.

    `seen` is the etag of the tools as they were shown. Nothing that a person has already entered is replaced.
    """
    with transaction.atomic():
        with edit_draft(member, assessment_id, now) as draft:
            if seen != tools_etag(draft.content):
                change = last_change(draft.revision.assessment, Q(action__startswith="tools."))
                raise UserError(f"The tools have changed since this page was drawn. Look at them again. {change}")
            changed = [tool for tool in draft.content.tools if _set_up_tool(tool, entries, member)]
            names = [tool.name for tool in changed]
            if changed:
                known_tools.remember(draft.revision.assessment, changed)
                draft.log("tools.edited", f"Set up {counted(len(names), 'tool')}: {listed(names)}")
        if entries.call_size_cap:
            answers.save_answer(member, assessment_id, CAP_QUESTION, str(entries.call_size_cap), etag(""), now)
    return names


def _set_up_tool(tool: Tool, entries: Entries, member: Member) -> bool:
    """Returns whether the tool changed."""
    server = entries.servers.get(tool.definition.server, ServerEntries())
    parts: dict[str, dict[str, object]] = {"class": {}}
    if is_waiting(tool):
        parts["class"] = {"access": suggestions.access(tool), "confirmed": True}
    if server.local and may_be_local(tool):
        parts["class"]["effects"] = [effect for effect in tool.effects if effect != "reaches_network"]
    if lacks_identity(tool) and (identity := tool.identity or server.identity):
        parts["identity"] = {"identity": identity, "privilege": tool.privilege or server.privilege}
    if lacks_hosts(tool) and not server.local:
        parts["hosts"] = {"hosts": server.hosts}
    if lacks_hosts(tool) and server.local and KINDS["code"](tool):
        parts["hosts"] = {"hosts": []}
    if lacks_calls(tool):
        parts["calls"] = {"calls_per_day": entries.calls_per_day}
    if entries.closed:
        parts |= {f"bound:{path}": {"closed": True} for path in open_objects(tool)}
    if worst_call := offered_worst_call(tool):
        parts["worst"] = {"worst_call": worst_call}
    changes = [set_part(tool, part, values, member) for part, values in parts.items()]
    return any(changes)
