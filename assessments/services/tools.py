"""A draft's tools: importing them, typing them in, and what people say of each."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic import ValidationError

from assessments.services import known_tools, suggestions, tool_servers
from assessments.services.citations import attachment_of
from assessments.services.conflicts import ConflictError, etag
from assessments.services.drafts import Draft, edit_draft, working_draft
from assessments.services.locks import locked_by
from checklists.checks.bounds import must_be_required, worst_call_from_bounds
from checklists.content import Content
from checklists.tools import Tool, TypedBound
from evidence.models import Evidence
from fieldkit.documents import Argument, ToolDefinition, Tools
from fieldkit.errors import UserError
from fieldkit.tools import mcp
from fieldkit.tools.effects import in_order, suggest
from fieldkit.wording import counted, listed
from teams.models import Member, Role

MAX_TOOLS = 500
# A tool's fields, grouped into parts that are each saved by one form. Each typed bound is a part too: "bound:<path>".
PARTS = {
    "class": ("access", "effects", "sandboxed", "confirmed"),
    "identity": ("identity", "privilege"),
    "hosts": ("hosts",),
    "calls": ("calls_per_day",),
    "small": ("small_calls",),
    "worst": ("worst_call",),
}
PART_NAMES = {
    "class": "class and effects",
    "calls": "calls a day",
    "small": "small calls",
    "worst": "worst call",
    "bound": "bounds",
}


@dataclass(frozen=True)
class Comparison:
    """How the tools in some files differ from a draft's, by name."""

    new: list[str]
    changed: list[str]
    same: list[str]
    absent: list[str]

    @property
    def only_adds(self) -> bool:
        """There is nothing for the lead to look at, or to drop, before importing."""
        return not (self.changed or self.same or self.absent)


def definitions(files: Sequence[Evidence]) -> dict[str, tuple[ToolDefinition, Evidence]]:
    by_name: dict[str, tuple[ToolDefinition, Evidence]] = {}
    for file in files:
        if not isinstance(file.reading, Tools):
            raise UserError(f"{file.name} is not a list of tools ({file.summary}). It is kept in the team's evidence.")
        for definition in file.reading.tools:
            other, origin = by_name.setdefault(definition.name, (definition, file))
            if other.fingerprint != definition.fingerprint:
                raise UserError(f"{origin.name} and {file.name} each have a different tool named {definition.name}.")
    return by_name


def compare(content: Content, files: Sequence[Evidence]) -> Comparison:
    current = {tool.name: tool.definition.fingerprint for tool in content.tools}
    incoming = {name: definition.fingerprint for name, (definition, _) in definitions(files).items()}
    return Comparison(
        new=[name for name in incoming if name not in current],
        changed=[name for name in incoming if current.get(name, incoming[name]) != incoming[name]],
        same=[name for name in incoming if current.get(name) == incoming[name]],
        absent=[name for name in current if name not in incoming],
    )


def import_tools(
    member: Member,
    assessment_id: int,
    files: Sequence[Evidence],
    now: datetime,
    drop: Sequence[str] = (),
    replace: bool = False,
) -> Comparison:
    """Merge the files' tools into the inventory. Of those that they lack, remove any in `drop`, or all with `replace`.

    An unchanged tool keeps all that people entered. A changed one keeps it too, but must be confirmed again. A new
    one starts from the others of its server, and from what the team confirmed of the same definition elsewhere.
    """
    if any(file.team_id != member.team_id for file in files):
        raise UserError("That evidence is not in your team's library.")
    incoming = definitions(files)
    if (drop or replace) and not any(isinstance(file.reading, Tools) and file.reading.complete for file in files):
        raise UserError(
            f"{listed([file.name for file in files])}: this is part of a longer list, so it cannot show which tools "
            "have gone. Nothing was changed. Use the whole list, or import it without removing any."
        )
    with edit_draft(member, assessment_id, now) as draft:
        content = draft.content
        comparison = compare(content, files)
        removed = [name for name in comparison.absent if replace or name in drop]
        servers = _servers(content, files)
        defined = [
            (definition.model_copy(update={"server": servers[file]}) if file in servers else definition, file.pk)
            for definition, file in incoming.values()
        ]
        _define(content, defined, member)
        _remove(content, set(removed))
        attached = {attachment.evidence for attachment in content.attached("tools")}
        content.attachments += [
            attachment_of(file, "tools", member.pk) for file in dict.fromkeys(files) if file.pk not in attached
        ]
        _tidy(content)
        counts = Counter(new=len(comparison.new), changed=len(comparison.changed), unchanged=len(comparison.same))
        counts["removed"] = len(removed)
        summary = listed([f"{count} {what}" for what, count in counts.items() if count]) or "none"
        draft.log("tools.imported", f"Imported tools from {listed([file.name for file in files])}: {summary}")
    return comparison


def import_if_only_new(member: Member, assessment_id: int, files: Sequence[Evidence], now: datetime) -> bool:
    """Import the files unless the lead must first see what they change. Returns whether they were imported."""
    with locked_by(member, assessment_id, Role.LEAD) as assessment:
        only_adds = compare(working_draft(assessment).content, files).only_adds
        if only_adds:
            import_tools(member, assessment_id, files, now)
        return only_adds


def type_in_tool(member: Member, assessment_id: int, definition: ToolDefinition, now: datetime) -> None:
    with edit_draft(member, assessment_id, now) as draft:
        if draft.content.tool(definition.name):
            raise UserError(f"There is already a tool named {definition.name}. Names must be unique.")
        _define(draft.content, [(definition, None)], member)
        _tidy(draft.content)
        draft.log("tools.added", f"Added the tool {definition.name}")


def remove_tools(
    member: Member, assessment_id: int, names: Sequence[str], now: datetime, seen: Mapping[str, str] = {}
) -> None:
    """`seen` has the etag of the class of each tool that a page showed."""
    with edit_draft(member, assessment_id, now) as draft:
        unwanted = set(names)
        for tool in draft.content.tools:
            if tool.name in seen:
                _require_seen(tool, "class", seen[tool.name])
        if present := [tool.name for tool in draft.content.tools if tool.name in unwanted]:
            _remove(draft.content, unwanted)
            _tidy(draft.content)
            draft.log("tools.removed", f"Removed {counted(len(present), 'tool')}: {listed(present)}")


def _servers(content: Content, files: Sequence[Evidence]) -> dict[Evidence, str]:
    """The server of each file that is an MCP server's own list."""
    servers: dict[Evidence, str] = {}
    for file in dict.fromkeys(files):
        if isinstance(file.reading, Tools) and file.reading.format == mcp.FORMAT:
            servers[file] = tool_servers.server_of_file(file.name, file.reading, content.tools, servers.values())
    return servers


def _define(content: Content, defined: Sequence[tuple[ToolDefinition, int | None]], member: Member) -> None:
    """Add or update the tool of each definition, which is paired with the id of its file."""
    current = {tool.name: tool for tool in content.tools}
    new, changed = [], []
    reworked = set()
    for definition, origin in defined:
        tool = current.get(definition.name)
        if tool is None:
            tool = Tool(definition=definition, effects=list(definition.suggested_effects))
            new.append(tool)
        elif tool.definition.fingerprint != definition.fingerprint:
            # A built-in has no schema, and its description says what it can reach.
            if not definition.schema_text or tool.definition.schema_text != definition.schema_text:
                reworked.add(tool.name)
            _redefine(tool, definition)
            changed.append(tool)
        tool.definition = definition.model_copy(update={"server": definition.server or tool.definition.server})
        tool.origin = origin
        tool.by["definition"] = member.pk
    known_tools.recall(member.team_id, new + changed)
    tool_servers.inherit(new, content.tools)
    content.tools += new
    _drop_waivers(content, reworked)


def _redefine(tool: Tool, definition: ToolDefinition) -> None:
    """Take back what was said of the old definition and may not hold for this one."""
    old = tool.definition
    tool.confirmed = False
    tool.redefined = True
    tool.known_from = ""
    # A person has already weighed the effects that the old words suggest.
    weighed = {*tool.effects, *old.suggested_effects}
    weighed |= suggest(old.name, old.description, json.loads(old.schema_text or "null"))
    if added := set(definition.suggested_effects) - weighed:
        tool.effects = list(in_order([*tool.effects, *added]))
    if added or old.arguments != definition.arguments:
        tool.worst_call = ""
        tool.small_calls = None
    paths = {argument.path for argument in definition.arguments}
    tool.bounds = {path: bound for path, bound in tool.bounds.items() if path in paths}


def _remove(content: Content, names: Collection[str]) -> None:
    content.tools = [tool for tool in content.tools if tool.name not in names]
    _drop_waivers(content, names)


def _drop_waivers(content: Content, names: Collection[str]) -> None:
    content.waivers = {key: waiver for key, waiver in content.waivers.items() if key.partition(":")[2] not in names}


def _tidy(content: Content) -> None:
    """Keep only the tool files that some tool comes from, and no answer that described another inventory."""
    if len(content.tools) > MAX_TOOLS:
        raise UserError(f"An inventory holds {MAX_TOOLS} tools at most; this would make {len(content.tools):,}.")
    origins = {tool.origin for tool in content.tools}
    content.attachments = [a for a in content.attachments if a.slot != "tools" or a.evidence in origins]
    for question in ("no_tools", "all_pages") if content.tools else ():
        content.answers.pop(question, None)


def part_of(tool: Tool, part: str) -> dict[str, Any]:
    if part.startswith("bound:"):
        return dict(tool.bounds.get(part.removeprefix("bound:"), TypedBound()))
    return {name: getattr(tool, name) for name in PARTS[part]}


def part_etag(tool: Tool, part: str) -> str:
    """Covers the definition too, so that an edit is refused if the tool has been redefined meanwhile."""
    return etag([tool.definition.fingerprint, part_of(tool, part)])


def edit_tools(
    member: Member, assessment_id: int, part: str, values: Mapping[str, Any], seen: Mapping[str, str], now: datetime
) -> Draft:
    """Set fields of one part on each tool in `seen`, which maps its name to the part's etag as it was shown."""
    return _edit(member, assessment_id, part, lambda tool: values, seen, now)


def accept_suggestions(member: Member, assessment_id: int, seen: Mapping[str, str], now: datetime) -> Draft:
    """Confirm the effects of each unconfirmed tool in `seen`, with its suggested class. One that has none is left."""

    def accepted(tool: Tool) -> dict[str, Any]:
        access = None if tool.confirmed else suggestions.access(tool)
        return {"access": access, "confirmed": True} if access else {}

    return _edit(member, assessment_id, "class", accepted, seen, now)


def _edit(
    member: Member,
    assessment_id: int,
    part: str,
    values: Callable[[Tool], Mapping[str, Any]],
    seen: Mapping[str, str],
    now: datetime,
) -> Draft:
    with edit_draft(member, assessment_id, now) as draft:
        changed = []
        for tool in _named(draft, seen):
            current, wanted = part_of(tool, part), values(tool)
            if current | dict(wanted) != current:
                _require_seen(tool, part, seen[tool.name])
                set_part(tool, part, wanted, member)
                changed.append(tool)
        if changed:
            known_tools.remember(draft.revision.assessment, changed)
            names = listed([tool.name for tool in changed])
            draft.log("tools.edited", f"Set the {PART_NAMES.get(part.partition(':')[0], part)} of {names}")
    return draft


def _named(draft: Draft, names: Collection[str]) -> list[Tool]:
    tools = {tool.name: tool for tool in draft.content.tools}
    if gone := [name for name in names if name not in tools]:
        raise UserError(f"{gone[0]} is no longer in the inventory.")
    return [tools[name] for name in names]


def _require_seen(tool: Tool, part: str, shown: str) -> None:
    if shown != part_etag(tool, part):
        raise ConflictError(_in_words(tool, part), tool.by.get(part), part_etag(tool, part))


def bound_tools(
    member: Member,
    assessment_id: int,
    bounds: Mapping[str, Mapping[str, Any]],
    named: str,
    seen: Mapping[str, str],
    now: datetime,
) -> int:
    """Say how the code bounds many arguments at once, and return how many that changed.

    `bounds` has the fields of a `TypedBound` for each type of argument, and `named` narrows it to arguments of one
    name or path. It fills only what the schema and earlier entries leave open. `seen` has the etags of the worst calls.
    """
    if not named and {"minimum", "maximum"} & set(bounds.get("number", {})):
        raise UserError("Numbers need bounds of their own. Name the argument that this range is for.")
    with edit_draft(member, assessment_id, now) as draft:
        changed = {}
        arguments = 0
        for tool in _named(draft, seen):
            _require_seen(tool, "worst", seen[tool.name])
            for argument in tool.definition.arguments:
                if not named or f".{argument.path}".endswith(f".{named}"):
                    part, typed = f"bound:{argument.path}", bounds.get(argument.type, {})
                    left_open = _left_open(tool, argument, part_of(tool, part))
                    if set_part(tool, part, {key: typed[key] for key in left_open if key in typed}, member):
                        changed[tool.name] = tool
                        arguments += 1
        if changed:
            known_tools.remember(draft.revision.assessment, list(changed.values()))
            draft.log("tools.edited", f"Set the bounds of {counted(arguments, 'argument')} of {listed(list(changed))}")
    return arguments


def _left_open(tool: Tool, argument: Argument, typed: Mapping[str, Any]) -> list[str]:
    """The fields of a typed bound that neither the schema nor a person has settled."""
    settled = {
        "minimum": argument.minimum is not None,
        "maximum": argument.maximum is not None,
        "required": not must_be_required(argument, tool),
    }
    blank = [name for name, value in typed.items() if value is None or value is False or value == ""]
    return [name for name in blank if not settled.get(name, not argument.problem)]


def set_part(tool: Tool, part: str, values: Mapping[str, Any], member: Member) -> bool:
    """Set some fields of one part of a tool in a locked draft, and return whether that changed it."""
    current = part_of(tool, part)
    edited = [f"{part}/{name}" for name, value in values.items() if current[name] != value]
    if not edited:
        return False
    # By field too, so that whoever chose a tool's effects is not forgotten when someone else confirms them.
    tool.by |= dict.fromkeys([part, *edited], member.pk)
    follows_bounds = bool(tool.worst_call) and part != "worst" and tool.worst_call == worst_call_from_bounds(tool)
    try:
        _assign(tool, part, current | dict(values))
    except ValidationError as error:
        fault = error.errors()[0]
        raise UserError(f"{str(fault['loc'][0]).replace('_', ' ').capitalize()}: {fault['msg']}.") from None
    if follows_bounds:
        tool.worst_call = worst_call_from_bounds(tool)
    return True


def _assign(tool: Tool, part: str, values: dict[str, Any]) -> None:
    if part.startswith("bound:"):
        path = part.removeprefix("bound:")
        if all(argument.path != path for argument in tool.definition.arguments):
            raise UserError(f"{tool.name} has no argument {path}.")
        tool.bounds[path] = TypedBound(**values)
        return
    for name in PARTS[part]:
        setattr(tool, name, values[name])
    if part == "small":
        _validate_small_calls(tool)
    if tool.confirmed and tool.access is None:
        raise UserError(f"Choose a class for {tool.name} before confirming it.")
    if tool.confirmed:
        tool.redefined = False
        tool.known_from = ""
    if tool.access != "gated":
        tool.small_calls = None


def _validate_small_calls(tool: Tool) -> None:
    rule = tool.small_calls
    if rule is None:
        return
    if tool.access != "gated":
        raise UserError(f"{tool.name} is not gated, so it has no approval for small calls to skip.")
    if rule.argument not in tool.small_call_arguments:
        raise UserError(f"{rule.argument} is not a number that each call to {tool.name} holds once.")
    if rule.maximum <= 0 or rule.count < 1:
        raise UserError("The largest small call, and the number of them a day, must be above 0.")
    if rule.total < rule.maximum:
        raise UserError("The total for a day is less than one small call may be.")


def _in_words(tool: Tool, part: str) -> str:
    if part == "class":
        return f"{tool.name}: {tool.access or 'no class'}; {tool.effects_in_words}"
    if part == "small":
        return f"{tool.name}: {tool.small_calls_in_words or 'no rule for small calls'}"
    stated = {name: value for name, value in part_of(tool, part).items() if value not in (None, "", False)}
    shown = [", ".join(value) or "no host" if isinstance(value, list) else str(value) for value in stated.values()]
    return f"{tool.name}: {'; '.join(shown) or 'nothing'}"
