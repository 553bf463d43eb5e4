"""What the guard and `readygate.toml` share in speaking to an MCP server."""

from mcp import ClientSession, types

from fieldkit.tools.definitions import MAX_TOOLS

EMPTY_CURSOR_SINCE = "2026-07-28"  # before this version of the protocol, servers end a list with an empty cursor


async def list_tools(session: ClientSession) -> list[types.Tool]:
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


def first_error(error: BaseException) -> BaseException:
    """The error itself, or the first in a group. The SDK's task groups wrap whatever is raised."""
    return first_error(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
