"""OpenAI tools: Chat Completions (nested under `function`), Responses (flat) and the older `functions`."""

import re
from collections.abc import Iterator
from typing import Any

from fieldkit.documents import Text
from fieldkit.files.fields import ForeignModel
from fieldkit.files.validation import validated
from fieldkit.tools import toolsets
from fieldkit.tools.definitions import Declared, Listing
from fieldkit.tools.toolsets import NamedTool, ToolJson

MARKS = ('"function"', '"functions"')
# Enough to recognise a list by. In a list that is recognised, any other type is a built-in too.
BUILT_IN = re.compile(r"(web_search|computer_use)\w*|file_search|code_interpreter|image_generation|local_shell")
PLAIN_WORDS = ("shell", "computer", "apply_patch", "custom", "namespace", "tool_search")


class OpenAiFunction(NamedTool):
    parameters: dict[Any, Any] | None = None
    # What other vendors call the schema. Ignoring it would show a tool as having no arguments.
    input_schema: dict[Any, Any] | None = None
    inputSchema: dict[Any, Any] | None = None


class Namespace(NamedTool):
    tools: list[Any]


class OpenAiBuiltIn(ForeignModel):
    type: Text
    server_label: Text | None = None


def read(document: Any) -> Listing | None:
    body = document if isinstance(document, dict) else {}
    listed = toolsets.find_entries(document)
    if isinstance(functions := body.get("functions"), list):
        listed = functions if listed == [document] else [*listed, *functions]
    in_request = "model" in body and "tools" in body
    if not any(_is_tool(entry, in_request) for entry in listed):
        return None
    declared = toolsets.declare_all(listed, _declare)
    if isinstance(options := body.get("web_search_options"), dict):
        declared.append(toolsets.built_in("web_search", "web_search", options))
    return Listing("OpenAI tools", declared)


def _is_tool(entry: object, in_request: bool) -> bool:
    match entry:
        case {"function": {"arguments": _}} | {"inputs": _}:  # a call to a tool; a contract's ABI
            return False
        case {"type": "function", "function": dict()} | {"type": "function", "name": _}:
            return True
        case {"name": _, "parameters": {"type": "object"} | {"properties": dict()}}:
            return True
        case {"type": "mcp", "server_label": _} | {"type": "custom", "custom": {"name": _}}:
            return True
        case {"type": "namespace", "tools": list()}:
            return True
        case {"type": str(kind)}:
            return bool(BUILT_IN.fullmatch(kind)) or (kind in PLAIN_WORDS and (in_request or entry == {"type": kind}))
    return False


def _declare(entry: ToolJson) -> Iterator[Declared]:
    match entry.get("type", "function"):
        case "function":
            tool = validated(OpenAiFunction, entry.get("function", entry))
            schemas = (tool.parameters, tool.input_schema, tool.inputSchema, toolsets.NO_ARGUMENTS)
            yield tool.declared(next(schema for schema in schemas if schema is not None))
        case "custom":  # takes free text
            yield validated(NamedTool, entry.get("custom", entry)).declared(None)
        case "namespace":
            space = validated(Namespace, entry)
            for member in toolsets.declare_all(space.tools, _declare):
                yield member._replace(name=f"{space.name}.{member.name}")
        case _:
            given = validated(OpenAiBuiltIn, entry)
            yield toolsets.built_in(given.type, ":".join(filter(None, [given.type, given.server_label])), entry)
