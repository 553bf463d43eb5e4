"""Starting or calling MCP servers, all at once, and listing their tools."""

import asyncio
import json
import logging
import tempfile
from collections.abc import Sequence
from contextlib import AsyncExitStack
from typing import Any, TextIO

import anyio
import httpx2
from mcp import Client, MCPError, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError
from pydantic import ValidationError

from fieldkit.mcp_client import first_error, list_tools
from fieldkit.repository.config import BuildError
from fieldkit.repository.exporting import child_environment, last_error
from fieldkit.repository.files import MAX_JSON_BYTES
from fieldkit.repository.mcp_config import McpServer

SENT_FIELDS = {"name", "description", "input_schema", "annotations"}


def list_servers(servers: Sequence[McpServer], seconds: float) -> list[tuple[str, Any]]:
    """Each server's name and whole `tools/list`. Once all have ended, the first failure is raised as `BuildError`."""
    logging.getLogger("mcp").addHandler(logging.NullHandler())  # the SDK's warnings quote addresses and replies
    listings = [_Listing(server, seconds) for server in servers]

    async def list_all() -> list[BaseException | None]:
        return await asyncio.gather(*(listing.run() for listing in listings), return_exceptions=True)

    for error in filter(None, asyncio.run(list_all())):
        raise error
    return [(listing.name, {"tools": listing.tools}) for listing in listings]


class _Listing:
    def __init__(self, server: McpServer, seconds: float) -> None:
        self._server = server
        self._seconds = seconds
        self._label = f"The MCP server {server.name}".strip()
        self._http_status = 200  # of the last POST
        self.name = server.name
        self.tools: list[dict[str, Any]] | None = None

    async def run(self) -> None:
        with tempfile.TemporaryFile("w+") as stderr:
            try:
                with anyio.fail_after(self._seconds):
                    await self._list(stderr)
            except Exception as error:
                if self.tools is None:  # otherwise only closing failed
                    raise BuildError(f"{self._label} {self._explain(first_error(error), stderr)}") from None
        listed = json.dumps([self.name, self.tools], ensure_ascii=False)
        for name, key in self._server.keys.items():
            if key in listed:
                raise BuildError(f"{self._label} puts the value of {name} in its tool list, so the list is not used.")

    async def _list(self, stderr: TextIO) -> None:
        server = self._server
        async with AsyncExitStack() as stack:
            if server.url:
                http = httpx2.AsyncClient(headers=server.headers, timeout=None, event_hooks={"response": [self._note]})
                await stack.enter_async_context(http)
                transport = streamable_http_client(server.url, http_client=http, max_sse_event_size=MAX_JSON_BYTES)
            else:
                program, *arguments = server.command
                env = child_environment() | server.env
                parameters = StdioServerParameters(command=program, args=arguments, env=env, cwd=server.folder)
                transport = stdio_client(parameters, stderr)
            client = await stack.enter_async_context(Client(transport, cache=None))
            try:
                tools = await list_tools(client.session)
            except MCPError as error:
                if error.code != types.METHOD_NOT_FOUND or client.server_capabilities.tools is not None:
                    raise
                tools = []  # it offers only resources or prompts
            self.name = server.name or (client.server_info.name if client.server_info else "")
            self.tools = [_as_json(tool) for tool in tools]

    async def _note(self, response: httpx2.Response) -> None:
        """Keep the status, which the SDK's errors leave out."""
        if response.request.method == "POST":
            self._http_status = response.status_code

    def _explain(self, error: BaseException, stderr: TextIO) -> str:
        def quote(text: object) -> str:
            return f"{self._server.without_secrets(str(text)).rstrip('.'):.300}"

        printed = f" It printed: {quote(line)}" if (line := last_error(stderr)) else ""
        match error:
            case TimeoutError():
                return f"did not list its tools within {self._seconds:g} s.{printed}"
            case httpx2.TransportError():
                return f"could not be reached: {quote(error) or type(error).__name__}."
            case _ if self._http_status >= 300:
                return f"replied with HTTP {self._http_status}."
            case OSError():
                return f"could not be started: {quote(error.filename or self._server.command[0])}: {error.strerror}."
            case ConnectionClosedError():
                return f"stopped before it listed its tools.{printed}"
            case ValidationError():  # its message quotes a part of the reply, which may be a part of a key
                fault = error.errors()[0]
                return f"sent an invalid reply: {quote('.'.join(map(str, fault['loc'])))}: {fault['msg']}."
            case MCPError(code=types.PARSE_ERROR):
                return "sent a reply that is not MCP."
        return f"did not list its tools: {quote(error)}."


def _as_json(tool: types.Tool) -> dict[str, Any]:
    return tool.model_dump(mode="json", by_alias=True, exclude_none=True, include=SENT_FIELDS)
