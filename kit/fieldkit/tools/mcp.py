"""MCP `tools/list`: a JSON-RPC reply, its result, a list of tools or one tool."""

from typing import Any

from pydantic import Field, StrictBool

from fieldkit.documents import Effect, Text
from fieldkit.files.fields import ForeignModel
from fieldkit.files.validation import validated
from fieldkit.tools.definitions import Declared, Listing

FORMAT = "MCP"
MARKS = ('"inputSchema"',)
RESULT_KEYS = {"tools", "nextCursor", "_meta"}


class Annotations(ForeignModel):
    readOnlyHint: StrictBool | None = None
    destructiveHint: StrictBool | None = None
    openWorldHint: StrictBool | None = None

    def effects(self) -> list[Effect]:
        """The dangers that the server admits to. A hint that is left out says nothing, as in any other format."""
        effects: list[Effect] = []
        if self.readOnlyHint is False:
            effects.append("writes")
        if self.destructiveHint and not self.readOnlyHint:  # the protocol gives it no meaning on a read-only tool
            effects += ["writes", "deletes"]
        if self.openWorldHint:
            effects.append("reaches_network")
        return effects


class McpTool(ForeignModel):
    name: Text
    description: Text | None = None
    inputSchema: dict[Any, Any]
    annotations: Annotations | None = None

    def declared(self) -> Declared:
        hinted = self.annotations.effects() if self.annotations else ()
        return Declared(self.name, self.description or "", self.inputSchema, hinted_effects=hinted)


class McpToolList(ForeignModel):
    tools: list[McpTool] = Field(fail_fast=True)
    nextCursor: Any = None


def read(document: Any) -> Listing | None:
    match document:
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
    return Listing(FORMAT, [tool.declared() for tool in listed.tools], complete=listed.nextCursor is None)


def _has_tool(entries: list[object]) -> bool:
    return any(isinstance(entry, dict) and "inputSchema" in entry for entry in entries)
