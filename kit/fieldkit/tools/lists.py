"""A build's tools: several lists, in any formats, read and merged."""

from collections.abc import Collection, Sequence

from fieldkit import own_formats
from fieldkit.documents import BadFileError, ToolDefinition, Tools
from fieldkit.files.incoming import IncomingFile
from fieldkit.tools import anthropic, bedrock, gemini, mcp, openai
from fieldkit.tools.definitions import Listing, inventory

# The first to recognise a list reads it.
FORMATS = (mcp, bedrock, anthropic, gemini, openai)


def read(file: IncomingFile) -> Tools | None:
    """The tools of a file in MCP's or a vendor's format."""
    listing = _vendors_listing(file.json(*(mark for format in FORMATS for mark in format.MARKS)))
    return inventory(listing) if listing else None


def read_lists(lists: Sequence[tuple[str, object]], exclude: Collection[str] = (), *, analyse: bool = True) -> Tools:
    """Each list is the name of its MCP server, or "", and its JSON. Tools named in `exclude` are left out.

    Without `analyse` the tools have their fingerprints, but no arguments or suggested effects, which is much quicker.
    Raises `BadFileError` if a list cannot be read, or two different tools have one name.
    """
    merged: dict[str, ToolDefinition] = {}
    complete = True
    for number, (server, document) in enumerate(lists, 1):
        label = f"Tool file {number}" if len(lists) > 1 else "The tool list"
        label = f"The tool list of {server}" if server else label
        try:
            listed = inventory(_listing(document), analyse=analyse)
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


def _listing(document: object) -> Listing:
    if document == []:  # no reader can recognise an empty list
        return Listing("Empty list", ())
    own = own_formats.recognise(document)
    listing = own.listing() if isinstance(own, own_formats.ToolsFile) else _vendors_listing(document)
    if listing is None:
        raise BadFileError("It is in no tool format that Readygate knows. Try `readygate read` on the file.")
    return listing


def _vendors_listing(document: object) -> Listing | None:
    return next(filter(None, (format.read(document) for format in FORMATS)), None)
