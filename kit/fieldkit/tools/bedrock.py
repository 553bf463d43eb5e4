"""Amazon Bedrock Converse tools: a request body, its `toolConfig` or a list."""

from collections.abc import Iterator
from typing import Any

from pydantic import AliasPath, Field

from fieldkit.documents import BadFileError
from fieldkit.files.validation import validated
from fieldkit.tools import toolsets
from fieldkit.tools.definitions import Declared, Listing
from fieldkit.tools.toolsets import NamedTool, ToolJson

MARKS = ('"toolSpec"', '"systemTool"')


class BedrockTool(NamedTool):
    json_schema: dict[Any, Any] = Field(validation_alias=AliasPath("inputSchema", "json"))


def read(document: Any) -> Listing | None:
    listed = toolsets.find_entries(document.get("toolConfig", document) if isinstance(document, dict) else document)
    if not any(isinstance(entry, dict) and ("toolSpec" in entry or "systemTool" in entry) for entry in listed):
        return None
    return Listing("Bedrock tools", toolsets.declare_all(listed, _declare))


def _declare(entry: ToolJson) -> Iterator[Declared]:
    if "toolSpec" in entry:
        spec = validated(BedrockTool, entry["toolSpec"])
        yield spec.declared(spec.json_schema)
    elif "systemTool" in entry:
        name = validated(NamedTool, entry["systemTool"]).name
        yield toolsets.built_in(name, name, {})
    elif "cachePoint" not in entry:  # a marker for prompt caching, and no tool
        raise BadFileError("It should hold toolSpec, systemTool or cachePoint.")
