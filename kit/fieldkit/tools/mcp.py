"""MCP `tools/list`: a JSON-RPC reply, its result, a list of tools or one tool."""

from typing import Any

from pydantic import Field, StrictBool

from fieldkit.documents import Effect, Text, Tools
from fieldkit.files.fields import ForeignModel
from fieldkit.files.incoming import IncomingFile
from fieldkit.files.validation import validated
from fieldkit.tools.definitions import Declared, inventory
from fieldkit.tools.effects import in_order, suggest

RESULT_KEYS = {"tools", "nextCursor", "_meta"}


class Annotations(ForeignModel):
    readOnlyHint: StrictBool | None = None
    destructiveHint: StrictBool | None = None
    openWorldHint: StrictBool | None = None

    def effects(self) -> set[Effect]:
        """A hint left out has the protocol's default: not read-only, destructive, open-world."""
        effects: set[Effect] = {"reads_any" if self.readOnlyHint else "writes"}
        if not self.readOnlyHint and self.destructiveHint is not False:
            effects.add("deletes")
        if self.openWorldHint is not False:
            effects.add("reaches_network")
        return effects


class McpTool(ForeignModel):
    name: Text
    description: Text | None = None
    inputSchema: dict[Any, Any]
    annotations: Annotations | None = None

    def effects(self) -> tuple[Effect, ...]:
        """Effects from the hints and wording. With no hints, MCP's defaults apply only if the wording gives none."""
        hints = self.annotations or Annotations()
        from_wording = suggest(self.name, self.description or "", self.inputSchema)
        if from_wording and not hints.model_dump(exclude_none=True):
            return in_order(from_wording)
        if hints.readOnlyHint:  # overrides the description, but not the name
            from_wording = suggest(self.name, "", self.inputSchema)
        return in_order(from_wording | hints.effects())


class McpToolList(ForeignModel):
    tools: list[McpTool] = Field(fail_fast=True)
    nextCursor: Any = None


def read(file: IncomingFile) -> Tools | None:
    match file.json('"inputSchema"'):
        case {"result": {"tools": list(entries)} as result} if not entries or _has_tool(entries):
            pass
        case {"tools": list(entries)} as result if _has_tool(entries) or (not entries and set(result) <= RESULT_KEYS):
            pass
        case list(entries) if _has_tool(entries):
            result = {"tools": entries}
        case {"name": _, "inputSchema": _} as tool:
            result = {"tools": [tool]}
        case _:
            return None
    listed = validated(McpToolList, result)
    declared = [Declared(tool.name, tool.description or "", tool.inputSchema, tool.effects()) for tool in listed.tools]
    return inventory("MCP", declared, complete=listed.nextCursor is None)


def _has_tool(entries: list[object]) -> bool:
    return any(isinstance(entry, dict) and "inputSchema" in entry for entry in entries)
