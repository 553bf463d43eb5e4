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

from fieldkit.errors import UserError
from fieldkit.guard import keeper
from fieldkit.guard.arguments import brief
from fieldkit.guard.dispatcher import NoResultError, Tool
from fieldkit.guard.log import Log
from fieldkit.guard.results import Media, Output
from fieldkit.tools.definitions import MAX_TOOLS

MAX_STDERR_LINE = 8192
MEDIA_TYPE = re.compile(r"(image|audio)/[a-z0-9.+-]{1,30}")
BASE64 = re.compile(r"[A-Za-z0-9+/\r\n]*+={0,2}\s*+")


class NotStartedError(UserError):
    """The tool server did not get as far as listing its tools."""

    exit_code = 2


class Upstream:
    def __init__(self, session: ClientSession, listed: list[types.Tool]) -> None:
        self._session = session
        self.tools = [Tool(one.name, *_definition(one), partial(self._call, one.name)) for one in listed]

    async def unchanged(self) -> set[str]:
        """Asks every time, because a server need not announce a change."""
        listed = await _list_tools(self._session)
        counts, now = Counter(one.name for one in listed), {one.name: _definition(one) for one in listed}
        return {
            one.name for one in self.tools if counts[one.name] == 1 and now[one.name] == (one.description, one.schema)
        }

    async def _call(self, name: str, arguments: dict[str, Any]) -> Output:
        try:
            return _output(await self._session.call_tool(name, arguments))
        except ConnectionClosedError:
            raise NoResultError("The tool server stopped during the call. It may still have acted.") from None


@asynccontextmanager
async def started(command: Sequence[str], seconds: float) -> AsyncIterator[Upstream]:
    """The running server, which gets this process's environment. Raises `NotStartedError`, perhaps in a group."""
    kept = ["-I", "-S", keeper.__file__, str(os.getpid()), *command]
    parameters = StdioServerParameters(command=sys.executable, args=kept, env=dict(os.environ))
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
    return first_cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else brief(str(error), 300)


def _relayed_stderr() -> TextIO:
    """A pipe whose lines are quoted, so that the server can neither forge the log nor draw over a question."""
    reading, writing = os.pipe()

    def relay() -> None:
        with os.fdopen(reading, errors="replace") as lines:
            while line := lines.readline(MAX_STDERR_LINE):
                Log().write("info", "server_stderr", line=line.rstrip("\n"))

    threading.Thread(target=relay, daemon=True).start()
    return os.fdopen(writing, "w")


async def _list_tools(session: ClientSession) -> list[types.Tool]:
    tools: list[types.Tool] = []
    cursors: set[str | None] = set()
    cursor = None
    while cursor not in cursors and len(cursors) <= MAX_TOOLS:
        cursors.add(cursor)
        request = types.ListToolsRequest(params=types.PaginatedRequestParams(cursor=cursor))
        page = await session.send_request(request, types.ListToolsResult)
        if len(tools := tools + page.tools) > MAX_TOOLS:
            break
        if not (cursor := page.next_cursor):
            return tools
    raise ValueError(f"its list does not end, or has more than {MAX_TOOLS:,} tools.")


def _definition(tool: types.Tool) -> tuple[str, dict[str, Any]]:
    return tool.description or "", tool.input_schema


def _output(result: types.CallToolResult) -> Output:
    """All of a result as text and media. Anything left in another field would reach the model undelimited."""
    parts = [_part(block) for block in result.content]
    texts = [part for part in parts if isinstance(part, str)]
    if result.structured_content is not None and not any(_says(text, result.structured_content) for text in texts):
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
    return f"[Binary content was left out: {brief(mime_type) or 'no type'}]"


def _says(text: str, structured: object) -> bool:
    """Whether the text already is the structured content, which servers usually send both ways."""
    try:
        return structured == {"result": text} or structured in (parsed := json.loads(text), {"result": parsed})
    except (ValueError, RecursionError):
        return False
