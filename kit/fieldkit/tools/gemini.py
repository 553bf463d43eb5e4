"""Gemini tools. Keys come in snake or camel case, and `parameters` is a dialect that is turned into JSON Schema."""

from collections.abc import Iterator
from typing import Any

from pydantic import AliasChoices, Field
from pydantic.alias_generators import to_camel, to_snake

from fieldkit.documents import BadFileError
from fieldkit.files.validation import validated
from fieldkit.tools import toolsets
from fieldkit.tools.definitions import Declared, Listing
from fieldkit.tools.toolsets import NamedTool, ToolJson

MARKS = ('"functionDeclarations"', '"function_declarations"')
# Enough to recognise a list by. In a list that is recognised, any other key is a built-in too.
KINDS = ("function_declarations", "google_search", "google_search_retrieval", "code_execution", "url_context")
MORE_KINDS = ("computer_use", "file_search", "google_maps", "enterprise_web_search")
KEYS = {spelling for kind in KINDS + MORE_KINDS for spelling in (kind, to_camel(kind))}
SIZES = ("maxItems", "minItems", "maxLength", "minLength", "maxProperties", "minProperties")
KEYWORDS = {to_snake(keyword): keyword for keyword in (*SIZES, "anyOf", "additionalProperties")}
KEYWORDS |= {"ref": "$ref", "type_": "type", "format_": "format"}


class GeminiFunction(NamedTool):
    parameters: dict[Any, Any] | None = None
    json_schema: dict[Any, Any] | None = Field(
        default=None, validation_alias=AliasChoices("parametersJsonSchema", "parameters_json_schema")
    )


def read(document: Any) -> Listing | None:
    if isinstance(document, dict) and isinstance(document.get("tools"), dict):
        document = document["tools"]  # the API takes one tool in place of a list
    listed = toolsets.find_entries(document)
    return Listing("Gemini tools", toolsets.declare_all(listed, _declare)) if any(map(_is_tool, listed)) else None


def _is_tool(entry: object) -> bool:
    match entry:
        case {"type": _}:
            return False
        case {"functionDeclarations": _} | {"function_declarations": _}:
            return True
        case {"name": _, "parameters": {"type": "OBJECT"}}:
            return True
        case {"name": _, "parametersJsonSchema": _} | {"name": _, "parameters_json_schema": _}:
            return True
        case dict():
            given = {key: value for key, value in entry.items() if value is not None}
            return bool(given) and all(key in KEYS and isinstance(value, dict) for key, value in given.items())
    return False


def _declare(entry: ToolJson) -> Iterator[Declared]:
    if "type" in entry:
        raise BadFileError(toolsets.MIXED)
    if "name" in entry:
        yield from _function(entry)
        return
    for key, value in entry.items():
        kind = to_snake(key[:200])
        if value is None:  # the SDK writes every kind that is not in use as null
            continue
        if kind != "function_declarations":
            yield toolsets.built_in(kind, kind, value if isinstance(value, dict) else {})
        elif isinstance(value, list):
            yield from toolsets.declare_all(value, _function)
        else:
            raise BadFileError(f"{key} should be a list.")


def _function(entry: ToolJson) -> Iterator[Declared]:
    tool = validated(GeminiFunction, entry)
    if tool.json_schema is not None:
        yield tool.declared(tool.json_schema)
    else:
        yield tool.declared(toolsets.NO_ARGUMENTS if tool.parameters is None else _json_schema(tool.parameters))


def _json_schema(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    plain = {}
    for key, value in schema.items():
        keyword = KEYWORDS.get(key, key)
        match keyword, value:
            case _, None:
                continue
            case "type", str():
                value = value.lower()
            case "properties" | "defs" | "$defs", dict():
                value = {name: _json_schema(member) for name, member in value.items()}
            case "items" | "additionalProperties", _:
                value = _json_schema(value)
            case "anyOf", list():
                value = [_json_schema(member) for member in value]
            case _, str() if keyword in SIZES and value.isdecimal() and len(value) < 20:
                value = int(value)  # 64-bit integers travel as strings
        plain[keyword] = value
    return plain
