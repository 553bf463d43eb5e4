"""Tool definitions, whichever format declared them."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from fieldkit.documents import BadFileError, Effect, ToolDefinition, Tools
from fieldkit.files.fields import MAX_NAME
from fieldkit.tools.bounds import SchemaAnalysis

MAX_TOOLS = 2_000
MAX_NESTING = 200
MAX_STEPS_PER_FILE = 200_000


class Declared(NamedTuple):
    """A tool as a file declares it, before its schema is analysed."""

    name: str
    description: str
    schema: dict[str, Any] | None
    suggested_effects: Iterable[Effect] = ()
    server: str = ""


def define(
    name: str, description: str, schema: dict[str, Any] | None, suggested_effects: Iterable[Effect] = ()
) -> ToolDefinition:
    """A tool with the bounds of its arguments. `schema` is None for a built-in.

    Raises `BadFileError` for a blank or overlong name, or a schema nested past `MAX_NESTING`.
    """
    return _define(Declared(name, description, schema, suggested_effects), SchemaAnalysis(schema))


def inventory(format: str, declared: Sequence[Declared], *, complete: bool = True) -> Tools:
    """The reading of a tool file. Raises `BadFileError` if names repeat, or the file is past the limits."""
    check_count(len(declared))
    tools: dict[str, ToolDefinition] = {}
    steps = 0
    for entry in declared:
        analysis = SchemaAnalysis(entry.schema)
        tool = _define(entry, analysis)
        if tool.name in tools:
            raise BadFileError(f"Two tools are named “{tool.name}”. Each needs a name of its own.")
        tools[tool.name] = tool
        steps += analysis.steps
        if steps > MAX_STEPS_PER_FILE:
            raise BadFileError(
                f"Its schemas expand to more than {MAX_STEPS_PER_FILE:,} parts. Split it into several files."
            )
    return Tools(format=format, tools=tuple(tools.values()), complete=complete)


def check_count(tools: int) -> None:
    if tools > MAX_TOOLS:
        raise BadFileError(f"It lists {tools:,} tools; the most that is read is {MAX_TOOLS:,}.")


def _define(entry: Declared, analysis: SchemaAnalysis) -> ToolDefinition:
    if not entry.name.strip() or len(entry.name) > MAX_NAME:
        raise BadFileError(f"A tool's name must have 1 to {MAX_NAME} characters.")
    if _too_deep(entry.schema):
        raise BadFileError(f"The schema of {entry.name!r} is nested more than {MAX_NESTING} levels deep.")
    return ToolDefinition(
        name=entry.name,
        description=entry.description,
        schema_text="" if entry.schema is None else json.dumps(entry.schema, sort_keys=True),
        arguments=analysis.arguments(),
        suggested_effects=tuple(entry.suggested_effects),
        server=entry.server,
    )


def _too_deep(schema: object) -> bool:
    level = [schema]
    for _ in range(MAX_NESTING):
        containers = [node for node in level if isinstance(node, dict | list)]
        level = [child for node in containers for child in (node.values() if isinstance(node, dict) else node)]
        if not level:
            return False
    return True
