"""The MCP server behind the guard. It is offered no sampling, roots or elicitation, and asked only about tools."""

import json
import os
import re
import sys
import threading
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import Any, TextIO

import anyio
from mcp import Client, ClientSession, StdioServerParameters, stdio_client, types
from mcp.shared.exceptions import ConnectionClosedError

from fieldkit.builds import MAX_TOOLS
from fieldkit.errors import UserError
from fieldkit.guard import supervisor
from fieldkit.guard.arguments import shorten
from fieldkit.guard.dispatcher import NoResultError, Tool
from fieldkit.guard.log import Log
from fieldkit.guard.results import Media, Output

EMPTY_CURSOR_SINCE = "2026-07-28"  # before this version of the protocol, servers end a list with an empty cursor
MAX_STDERR_LINE_LENGTH = 8192
MEDIA_TYPE = re.compile(r"(image|audio)/[a-z0-9.+-]{1,30}")
BASE64 = re.compile(r"[A-Za-z0-9+/\r\n]*+={0,2}\s*+")


class NotStartedError(UserError):
    """The tool server did not get as far as listing its tools."""

    exit_code = 2


class Upstream:
    def __init__(self, session: ClientSession, listed: list[types.Tool]) -> None:
        self._session = session
        self.tools = [Tool(tool.name, *_definition(tool), partial(self._call, tool.name)) for tool in listed]

    async def unchanged(self) -> set[str]:
        """The names of the tools still defined as at the start. Never cached: a server need not announce a change."""
        listed = await _list_tools(self._session)
        counts = Counter(tool.name for tool in listed)
        current = {tool.name: _definition(tool) for tool in listed}
        return {
            tool.name
            for tool in self.tools
            if counts[tool.name] == 1 and current[tool.name] == (tool.description, tool.schema)
        }

    async def _call(self, name: str, arguments: dict[str, Any]) -> Output:
        try:
            return _output(await self._session.call_tool(name, arguments))
        except ConnectionClosedError:
            raise NoResultError("The tool server stopped during the call. It may still have acted.") from None


@asynccontextmanager
async def start_server(command: Sequence[str], seconds: float) -> AsyncIterator[Upstream]:
    """The running server, which gets this process's environment. Raises `NotStartedError`, perhaps in a group."""
    arguments = ["-I", "-S", supervisor.__file__, str(os.getpid()), *command]
    parameters = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    with anyio.move_on_after(seconds) as starting:
        async with AsyncExitStack() as stack:
            transport = stdio_client(parameters, stack.enter_context(_relayed_stderr()))
            try:
                client = await stack.enter_async_context(Client(transport, cache=None, validate_tool_results=False))
                upstream = Upstream(client.session, await _list_tools(client.session))
            except Exception as error:
                raise NotStartedError(f"The tool server did not list its tools: {first_cause(error)}") from None
            starting.deadline = float("inf")
            yield upstream
            return
    raise NotStartedError(f"The tool server did not list its tools within {seconds:g} seconds.")


def first_cause(error: BaseException) -> str:
    """The message of the error, or of the first in a group."""
    return first_cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else shorten(str(error), 300)


def _relayed_stderr() -> TextIO:
    """A pipe whose lines are logged as JSON strings, so the server cannot forge log lines or overwrite a prompt."""
    reading, writing = os.pipe()

    def relay() -> None:
        with os.fdopen(reading, errors="replace") as lines:
            while line := lines.readline(MAX_STDERR_LINE_LENGTH):
                Log().write("info", "server_stderr", line=line.rstrip("\n"))

    threading.Thread(target=relay, daemon=True).start()
    return os.fdopen(writing, "w")


async def _list_tools(session: ClientSession) -> list[types.Tool]:
    """The tools on every page. Raises `ValueError` if the list does not end."""
    last_cursors = (None,) if str(session.protocol_version) >= EMPTY_CURSOR_SINCE else (None, "")
    tools: list[types.Tool] = []
    cursors: set[str | None] = set()
    cursor = None
    while cursor not in cursors and len(cursors) <= MAX_TOOLS:
        cursors.add(cursor)
        request = types.ListToolsRequest(params=types.PaginatedRequestParams(cursor=cursor))
        page = await session.send_request(request, types.ListToolsResult)
        if len(tools := tools + page.tools) > MAX_TOOLS:
            break
        if (cursor := page.next_cursor) in last_cursors:
            return tools
    raise ValueError(f"its list does not end, or has more than {MAX_TOOLS:,} tools.")


def _definition(tool: types.Tool) -> tuple[str, dict[str, Any]]:
    return tool.description or "", tool.input_schema


def _output(result: types.CallToolResult) -> Output:
    """All of a result as text and media. Anything left in another field would reach the model undelimited."""
    parts = [_part(block) for block in result.content]
    texts = [part for part in parts if isinstance(part, str)]
    if result.structured_content is not None and not any(
        _duplicates(text, result.structured_content) for text in texts
    ):
        texts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return Output("\n".join(texts), [part for part in parts if isinstance(part, Media)], result.is_error)


def _part(block: types.ContentBlock) -> str | Media:
    match block:
        case types.TextContent():
            return block.text
        case types.ImageContent() | types.AudioContent():
            return _media(block.mime_type, block.data)
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return f"{resource.uri}:\n{resource.text}"
        case types.EmbeddedResource(resource=types.BlobResourceContents() as resource):
            return _media(resource.mime_type or "", resource.blob)
    return block.model_dump_json(by_alias=True, exclude_none=True)


def _media(mime_type: str, data: str) -> str | Media:
    if MEDIA_TYPE.fullmatch(mime_type) and BASE64.fullmatch(data):
        return Media(mime_type, data)
    return f"[Binary content was left out: {shorten(mime_type) or 'no type'}]"


def _duplicates(text: str, structured: object) -> bool:
    """Whether the text already is the structured content, which servers usually send both ways."""
    try:
        return structured == {"result": text} or structured in (parsed := json.loads(text), {"result": parsed})
    except (ValueError, RecursionError):
        return False
