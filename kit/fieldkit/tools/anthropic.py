"""Anthropic tools, with the built-in ones and the remote MCP servers of a request."""

import re
from collections.abc import Iterator
from typing import Any

from fieldkit.documents import BadFileError, Text
from fieldkit.files.fields import ForeignModel
from fieldkit.files.validation import validated
from fieldkit.tools import toolsets
from fieldkit.tools.definitions import Declared, Listing
from fieldkit.tools.toolsets import NamedTool, ToolJson

MARKS = ('"input_schema"',)
DATED = re.compile(r"([a-z][a-z0-9_]{0,60})_20\d{6}")  # a built-in's type: `bash_20250124`


class AnthropicTool(NamedTool):
    input_schema: dict[Any, Any]


class AnthropicBuiltIn(ForeignModel):
    type: Text
    name: Text | None = None


class Toolset(ForeignModel):
    mcp_server_name: Text


class RemoteMcpServer(ForeignModel):
    name: Text
    url: str | None = None
    tool_configuration: dict[str, Any] | None = None


class AnthropicRequest(ForeignModel):
    mcp_servers: list[RemoteMcpServer] | None = None


def read(document: Any) -> Listing | None:
    listed = toolsets.find_entries(document)
    match document:
        case {"messages": _, "mcp_servers": [_, *_]}:
            listed = listed if "tools" in document else []
        case _ if not any(map(_is_tool, listed)):
            return None
    given = validated(AnthropicRequest, document).mcp_servers if isinstance(document, dict) else None
    servers = {server.name: {"url": server.url, **(server.tool_configuration or {})} for server in given or ()}

    def declare(entry: ToolJson) -> Iterator[Declared]:
        match entry.get("type"):
            case None | "custom":
                tool = validated(AnthropicTool, entry)
                yield tool.declared(tool.input_schema)
            case "function":
                raise BadFileError(toolsets.MIXED)
            case "mcp_toolset":
                name = validated(Toolset, entry).mcp_server_name
                yield toolsets.built_in("mcp", f"mcp:{name}", servers.pop(name, {}) | entry)
            case _:
                built = validated(AnthropicBuiltIn, entry)
                yield toolsets.built_in(built.type, built.name or DATED.sub(r"\1", built.type), entry)

    declared = toolsets.declare_all(listed, declare)
    declared += [toolsets.built_in("mcp", f"mcp:{name}", settings) for name, settings in servers.items()]
    return Listing("Anthropic tools", declared)


def _is_tool(entry: object) -> bool:
    match entry:
        case {"type": "function"}:
            return False
        case {"name": _, "input_schema": _} | {"type": "mcp_toolset"}:
            return True
        case {"type": str(kind), **rest}:
            return bool(DATED.fullmatch(kind)) and ("name" in rest or "_toolset_" in kind)
    return False
