"""What the vendors' tool formats share: where a request body keeps its tools, and how one entry becomes a tool."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from fieldkit.documents import BadFileError, Text
from fieldkit.files.fields import ForeignModel, brief
from fieldkit.files.validation import inside
from fieldkit.tools import effects
from fieldkit.tools.definitions import Declared, check_count

ToolJson = dict[str, Any]

MIXED = "It is in another format than the rest. Put two vendors' tools in two files."
NO_ARGUMENTS = {"type": "object", "properties": {}, "additionalProperties": False}
# The settings that limit what a built-in can reach. They go into its description, so that the gate sees a change.
# Others, such as `headers` and `authorization`, are left out because they can hold secrets.
REACH_SETTINGS = (
    "allowed_domains",
    "blocked_domains",
    "filters",
    "allowed_tools",
    "require_approval",
    "connector_id",
    "default_config",
    "configs",
)


class NamedTool(ForeignModel):
    name: Text
    description: Text | None = None

    def declared(self, schema: ToolJson | None) -> Declared:
        return Declared(self.name, self.description or "", schema)


def find_entries(document: object) -> list[Any]:
    """What may be the tools of a request body, a bare list or a single tool."""
    match document:
        case {"type": "namespace"}:
            return [document]
        case (
            list(tools) | {"tools": list(tools)} | {"config": {"tools": list(tools)}} | {"body": {"tools": list(tools)}}
        ):
            return tools
    return [document]


def declare_all(listed: list[Any], declare: Callable[[ToolJson], Iterator[Declared]]) -> list[Declared]:
    """The tools of every entry. An entry that cannot be read raises `BadFileError`, and is never skipped."""
    check_count(len(listed))
    declared: list[Declared] = []
    for number, entry in enumerate(listed, 1):
        with inside(f"Tool {number}"):
            if not isinstance(entry, dict):
                raise BadFileError("It should be an object.")
            declared += declare(entry)
    return declared


def built_in(kind: str, name: str, settings: ToolJson) -> Declared:
    """A tool that the vendor defines, and that so has no schema in the file."""
    if "function" in settings or ("name" in settings and {"parameters", "input_schema"} & settings.keys()):
        raise BadFileError(f"It has a schema of its own, so its type cannot be “{brief(kind)}”.")
    reach = {key: settings[key] for key in REACH_SETTINGS if settings.get(key) is not None}
    if isinstance(address := settings.get("server_url") or settings.get("url"), str):
        reach["host"] = address.split("://")[-1].partition("/")[0].partition("?")[0].rpartition("@")[2]
    description = f"Built in: {brief(kind)}." + (f" {json.dumps(reach, sort_keys=True)}" if reach else "")
    return Declared(name, description, None, effects.of_built_in(kind))
