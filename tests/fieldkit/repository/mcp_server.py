"""`mcp_server.py [OPTIONS] TOOL…` is an MCP server made with the official SDK. It lists two tools a page."""

import argparse
import json
import os
import socket
import time
from pathlib import Path

import anyio
import uvicorn
from mcp import stdio_server, types
from mcp.server import Server
from starlette.responses import Response

parser = argparse.ArgumentParser()
parser.add_argument("tools", nargs="*")
parser.add_argument("--http", choices=["json", "sse"], help="Serve HTTP with these replies, and print the port.")
parser.add_argument("--sessions", action="store_true", help="Over HTTP, speak only the protocol of 2025.")
parser.add_argument("--key", help="Over HTTP, require this bearer token.")
parser.add_argument("--describe", default="", help="Describe each tool by this variable's value.")
parser.add_argument("--cursor", help="Give this as every page's cursor, but for the page that it asks for.")
parser.add_argument("--meet", nargs=2, help="Create the first file, and wait for the second.")
parser.add_argument("--tools-in", type=Path, help="List the tools.json in this folder, on one page.")
options = parser.parse_args()


async def list_tools(context, page):
    if options.tools_in:
        return types.ListToolsResult(tools=json.loads((options.tools_in / "tools.json").read_text()))
    cursor = page.cursor if page else None
    start = 0 if cursor is None else int(cursor or 2)
    following = str(start + 2) if options.cursor is None else options.cursor
    tools = [
        types.Tool(
            name=name,
            description=os.environ.get(options.describe, "Look it up."),
            input_schema={"type": "object", "properties": {"id": {"type": "integer", "default": None}}},
            annotations=types.ToolAnnotations(read_only_hint=True, open_world_hint=False),
        )
        for name in options.tools[start : start + 2]
    ]
    return types.ListToolsResult(tools=tools, next_cursor=following if start + 2 < len(options.tools) else None)


server = Server("own-name", on_list_tools=list_tools if options.tools or options.tools_in else None)


async def serve_stdio():
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


def serve_http():
    inner = server.streamable_http_app(json_response=options.http == "json")

    async def app(scope, receive, send):
        headers = {name.decode(): value.decode() for name, value in scope.get("headers", [])}
        version, session = headers.get("mcp-protocol-version", ""), headers.get("mcp-session-id")
        respond = inner
        if scope["type"] == "http" and options.key and headers.get("authorization") != f"Bearer {options.key}":
            respond = Response(f"Wrong key: {headers.get('authorization')}", 401)
        elif options.sessions and (version >= "2026" or bool(version) != bool(session)):
            respond = Response("After initialize, send the session's id and version.", 400)
        await respond(scope, receive, send)

    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])


if options.meet:
    Path(options.meet[0]).touch()
    while not Path(options.meet[1]).exists():
        time.sleep(0.02)
if options.http:
    serve_http()
else:
    anyio.run(serve_stdio)
