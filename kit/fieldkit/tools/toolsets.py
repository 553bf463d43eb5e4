"""What the vendors' tool formats share: where a request body keeps its tools, and how one entry becomes a tool."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from fieldkit.documents import BadFileError, Text
from fieldkit.files.fields import Foreign, brief
from fieldkit.files.validation import inside
from fieldkit.tools import effects
from fieldkit.tools.definitions import Declared, check_count

Entry = dict[str, Any]

MIXED = "It is in another format than the rest. Put two vendors' tools in two files."
NO_ARGUMENTS = {"type": "object", "properties": {}, "additionalProperties": False}
# What decides how far a built-in reaches. It goes into the description, so that the gate sees it change. Other
# settings, such as `headers` and `authorization`, can hold keys.
REACH = (
    *("allowed_domains", "blocked_domains", "filters", "allowed_tools", "require_approval"),
    *("connector_id", "default_config", "configs"),
)


class Named(Foreign):
    name: Text
    description: Text | None = None

    def declared(self, schema: Entry | None) -> Declared:
        """The tool with its suggested effects. One whose words say nothing is taken to write."""
        description = self.description or ""
        suggested = effects.suggest(self.name, description, schema) or {"writes"}
        return Declared(self.name, description, schema, effects.in_order(suggested))


def entries(document: object) -> list[Any]:
    """What may be the tools of a request body, a bare list or a single tool."""
    match document:
        case {"type": "namespace"}:
            return [document]
        case (
            list(found) | {"tools": list(found)} | {"config": {"tools": list(found)}} | {"body": {"tools": list(found)}}
        ):
            return found
    return [document]


def each(listed: list[Any], declare: Callable[[Entry], Iterator[Declared]]) -> list[Declared]:
    """The tools of every entry. None is passed over: an entry that cannot be read refuses the file."""
    check_count(len(listed))
    declared: list[Declared] = []
    for number, entry in enumerate(listed, 1):
        with inside(f"Tool {number}"):
            if not isinstance(entry, dict):
                raise BadFileError("It should be an object.")
            declared += declare(entry)
    return declared


def built_in(kind: str, name: str, settings: Entry) -> Declared:
    """A tool that the vendor defines, and that so has no schema in the file."""
    reach = {key: settings[key] for key in REACH if settings.get(key) is not None}
    if isinstance(address := settings.get("server_url") or settings.get("url"), str):
        reach["host"] = address.split("://")[-1].partition("/")[0].partition("?")[0].rpartition("@")[2]
    description = f"Built in: {brief(kind)}." + (f" {json.dumps(reach, sort_keys=True)}" if reach else "")
    return Declared(name, description, None, effects.of_built_in(kind))
