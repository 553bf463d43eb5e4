"""MCP `tools/list`: a JSON-RPC reply, its result, a list of tools or one tool."""

from typing import Any

from pydantic import BaseModel, Field, StrictBool

from formats.documents import Effect, Text, Tools
from formats.incoming import Incoming, validated
from formats.tools import Declared, inventory

RESULT_KEYS = {"tools", "nextCursor", "_meta"}


class Annotations(BaseModel):
    readOnlyHint: StrictBool | None = None
    destructiveHint: StrictBool | None = None
    openWorldHint: StrictBool | None = None

    def effects(self) -> list[Effect]:
        """A hint left out has the protocol's default: not read-only, destructive, open-world."""
        effects: list[Effect] = ["reads_any" if self.readOnlyHint else "writes"]
        if not self.readOnlyHint and self.destructiveHint is not False:
            effects.append("deletes")
        if self.openWorldHint is not False:
            effects.append("reaches_network")
        return effects


class Tool(BaseModel):
    name: Text
    description: Text | None = None
    inputSchema: dict[Any, Any]
    annotations: Annotations | None = None


class Result(BaseModel):
    tools: list[Tool] = Field(fail_fast=True)
    nextCursor: Any = None


def read(file: Incoming) -> Tools | None:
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
    listed = validated(Result, result)
    declared = [
        Declared(tool.name, tool.description or "", tool.inputSchema, (tool.annotations or Annotations()).effects())
        for tool in listed.tools
    ]
    return inventory("MCP", declared, complete=listed.nextCursor is None)


def _has_tool(entries: list[object]) -> bool:
    return any(isinstance(entry, dict) and "inputSchema" in entry for entry in entries)
