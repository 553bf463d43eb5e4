"""A build's tools: several lists, in any formats, read and merged."""

import json
from collections.abc import Collection, Sequence
from io import BytesIO

from fieldkit import own_formats
from fieldkit.documents import BadFileError, ToolDefinition, Tools
from fieldkit.files.incoming import IncomingFile
from fieldkit.tools import anthropic, bedrock, gemini, mcp, openai

# The first to recognise a list reads it.
TOOL_READERS = (mcp.read, bedrock.read, anthropic.read, gemini.read, openai.read)


def read_lists(lists: Sequence[tuple[str, object]], exclude: Collection[str] = (), *, analyse: bool = True) -> Tools:
    """Each list is the name of its MCP server, or "", and its JSON. Tools named in `exclude` are left out.

    Raises `BadFileError` if a list cannot be read, or two different tools have one name.
    """
    merged: dict[str, ToolDefinition] = {}
    complete = True
    for number, (server, document) in enumerate(lists, 1):
        label = f"Tool file {number}" if len(lists) > 1 else "The tool list"
        label = f"The tool list of {server}" if server else label
        try:
            listed = _read_list(document)
        except RecursionError:
            raise BadFileError(f"{label} is nested too deeply to read.") from None
        except BadFileError as error:
            raise BadFileError(f"{label} cannot be read. {error}") from None
        complete = complete and listed.complete
        for tool in listed.tools:
            if tool.name not in exclude:
                first = merged.setdefault(tool.name, tool.model_copy(update={"server": server}) if server else tool)
                if first.fingerprint != tool.fingerprint:
                    raise BadFileError(f"Two different tools are named “{tool.name}”. Each needs a name of its own.")
    return Tools(format="Tool list", tools=tuple(merged.values()), complete=complete)


def _read_list(document: object) -> Tools:
    if document == []:  # no reader can recognise an empty list
        return Tools(format="Empty list", tools=())
    file = IncomingFile(BytesIO(json.dumps(document).encode()), "tools.json")
    reading = next(filter(None, (read(file) for read in (own_formats.read, *TOOL_READERS))), None)
    if not isinstance(reading, Tools):
        raise BadFileError("It is in no tool format that Readygate knows. Try `readygate read` on the file.")
    return reading
