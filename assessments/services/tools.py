"""A draft's tools: importing them, typing them in, and what people say of each."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic import ValidationError

from assessments.services import suggestions
from assessments.services.citations import attachment_of
from assessments.services.conflicts import ConflictError, etag
from assessments.services.drafts import Draft, edit_draft
from checklists.checks.bounds import must_be_required
from checklists.content import Content
from checklists.tools import Tool, TypedBound
from evidence.models import Evidence
from fieldkit.documents import Argument, ToolDefinition, Tools
from fieldkit.errors import UserError
from fieldkit.wording import counted, listed
from teams.models import Member

MAX_TOOLS = 500
# A tool's fields, grouped into parts that are each saved by one form. Each typed bound is a part too: "bound:<path>".
PARTS = {
    "class": ("access", "effects", "sandboxed", "confirmed"),
    "identity": ("identity", "privilege"),
    "hosts": ("hosts",),
    "calls": ("calls_per_day",),
    "worst": ("worst_call",),
}
PART_NAMES = {"class": "class and effects", "calls": "calls a day", "worst": "worst call", "bound": "bounds"}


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

    An unchanged tool keeps all that people entered. A changed one keeps it too, but must be confirmed again.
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
        for name in removed:
            _remove(content, name)
        for definition, file in incoming.values():
            _define(content, definition, file.pk, member)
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


def type_in_tool(member: Member, assessment_id: int, definition: ToolDefinition, now: datetime) -> None:
    with edit_draft(member, assessment_id, now) as draft:
        if draft.content.tool(definition.name):
            raise UserError(f"There is already a tool named {definition.name}. Names must be unique.")
        _define(draft.content, definition, None, member)
        _tidy(draft.content)
        draft.log("tools.added", f"Added the tool {definition.name}")


def remove_tools(member: Member, assessment_id: int, names: Sequence[str], now: datetime) -> None:
    with edit_draft(member, assessment_id, now) as draft:
        if present := [name for name in names if draft.content.tool(name)]:
            for name in present:
                _remove(draft.content, name)
            _tidy(draft.content)
            draft.log("tools.removed", f"Removed {counted(len(present), 'tool')}: {listed(present)}")


def _define(content: Content, definition: ToolDefinition, origin: int | None, member: Member) -> None:
    tool = content.tool(definition.name)
    if tool is None:
        tool = Tool(definition=definition, effects=list(definition.suggested_effects))
        content.tools.append(tool)
    elif tool.definition.fingerprint != definition.fingerprint:
        tool.confirmed, tool.redefined = False, True
        if tool.definition.arguments != definition.arguments:
            tool.worst_call = ""  # it described other bounds
        paths = {argument.path for argument in definition.arguments}
        tool.bounds = {path: bound for path, bound in tool.bounds.items() if path in paths}
        _drop_waivers(content, tool.name)
    tool.definition, tool.origin = definition, origin
    tool.by["definition"] = member.pk


def _remove(content: Content, name: str) -> None:
    content.tools = [tool for tool in content.tools if tool.name != name]
    _drop_waivers(content, name)


def _drop_waivers(content: Content, name: str) -> None:
    content.waivers = {check: waiver for check, waiver in content.waivers.items() if check.partition(":")[2] != name}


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
        for name, shown in seen.items():
            tool = _tool(draft, name)
            current = part_of(tool, part)
            if (wanted := current | dict(values(tool))) != current:
                _require_seen(tool, part, shown)
                try:
                    _set(tool, part, wanted, member)
                except ValidationError as error:
                    fault = error.errors()[0]
                    raise UserError(f"{str(fault['loc'][0]).replace('_', ' ').capitalize()}: {fault['msg']}.") from None
                changed.append(name)
        if changed:
            draft.log("tools.edited", f"Set the {PART_NAMES.get(part.partition(':')[0], part)} of {listed(changed)}")
    return draft


def _tool(draft: Draft, name: str) -> Tool:
    tool = draft.content.tool(name)
    if tool is None:
        raise UserError(f"{name} is no longer in the inventory.")
    return tool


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
        changed = []
        for name, shown in seen.items():
            tool = _tool(draft, name)
            _require_seen(tool, "worst", shown)
            for argument in tool.definition.arguments:
                if not named or f".{argument.path}".endswith(f".{named}"):
                    part, typed = f"bound:{argument.path}", bounds.get(argument.type, {})
                    current = part_of(tool, part)
                    if filled := {key: typed[key] for key in _left_open(tool, argument, current) if key in typed}:
                        _set(tool, part, current | filled, member)
                        changed.append(name)
        if changed:
            tools = listed(list(dict.fromkeys(changed)))
            draft.log("tools.edited", f"Set the bounds of {counted(len(changed), 'argument')} of {tools}")
    return len(changed)


def _left_open(tool: Tool, argument: Argument, typed: Mapping[str, Any]) -> list[str]:
    """The fields of a typed bound that neither the schema nor a person has settled."""
    settled = {
        "minimum": argument.minimum is not None,
        "maximum": argument.maximum is not None,
        "required": not must_be_required(argument, tool),
    }
    blank = [name for name, value in typed.items() if value is None or value is False or value == ""]
    return [name for name in blank if not settled.get(name, not argument.problem)]


def _set(tool: Tool, part: str, values: dict[str, Any], member: Member) -> None:
    # By field too, so that whoever chose a tool's effects is not forgotten when someone else confirms them.
    edited = [f"{part}/{name}" for name, value in part_of(tool, part).items() if values[name] != value]
    tool.by |= dict.fromkeys([part, *edited], member.pk)
    if part.startswith("bound:"):
        path = part.removeprefix("bound:")
        if all(argument.path != path for argument in tool.definition.arguments):
            raise UserError(f"{tool.name} has no argument {path}.")
        tool.bounds[path] = TypedBound(**values)
        return
    for name in PARTS[part]:
        setattr(tool, name, values[name])
    if tool.confirmed and tool.access is None:
        raise UserError(f"Choose a class for {tool.name} before confirming it.")
    tool.redefined = tool.redefined and not tool.confirmed


def _in_words(tool: Tool, part: str) -> str:
    if part == "class":
        return f"{tool.name}: {tool.access or 'no class'}; {tool.effects_in_words}"
    stated = {name: value for name, value in part_of(tool, part).items() if value not in (None, "", False)}
    shown = [", ".join(value) or "no host" if isinstance(value, list) else str(value) for value in stated.values()]
    return f"{tool.name}: {'; '.join(shown) or 'nothing'}"
