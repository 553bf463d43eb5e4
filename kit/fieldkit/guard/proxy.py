"""The dispatcher as an MCP server on standard input and output. It serves the signed tools and nothing else."""

import logging
import os
import signal
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import anyio
from mcp import MCPError, stdio_server, types
from mcp.server import Server, ServerRequestContext
from mcp.server.context import CallNext, HandlerResult
from pydantic import ValidationError

from fieldkit.guard import elicitation, upstream
from fieldkit.guard.approval import Approver
from fieldkit.guard.arguments import shorten
from fieldkit.guard.dispatcher import Dispatcher, NoResultError
from fieldkit.guard.log import Log
from fieldkit.guard.policy import Policy
from fieldkit.guard.results import ADVICE, Media, Result, error_result

SHUTDOWN_SECONDS = 0.2
RELIST_SECONDS = 2

Context = ServerRequestContext[Any]


@dataclass(frozen=True)
class ProxySettings:
    ask_client: bool
    approver: Approver  # for when the client is not asked
    approval_seconds: float
    call_seconds: float
    start_seconds: float


class Proxy:
    def __init__(self, dispatcher: Dispatcher, log: Log, *, ask_client: bool) -> None:
        self._dispatcher = dispatcher
        self._log = log
        self._ask_client = ask_client
        self.pending = elicitation.PendingCalls()
        self.server = Server("readygate-guard", instructions=ADVICE, on_list_tools=self._list, on_call_tool=self._call)
        self.server.middleware.append(self._log_malformed)

    async def _list(self, context: Context, page: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        """Names, descriptions and schemas only: the record does not cover titles, hints or output schemas."""
        with suppress(NoResultError), anyio.move_on_after(RELIST_SECONDS):  # the next call reports a failure
            await self._dispatcher.refresh()
        tools = self._dispatcher.tools
        return types.ListToolsResult(
            tools=[types.Tool(name=tool.name, description=tool.description, input_schema=tool.schema) for tool in tools]
        )

    async def _call(
        self, context: Context, call: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        dispatch = partial(self._dispatcher.call, call.name, call.arguments or {})
        result: Result | types.InputRequiredResult
        if call.request_state is not None:
            result = await self.pending.resume(call) or self._stray_answer(call.name)
        elif not (self._ask_client and elicitation.can_ask(context)):
            result = await dispatch()
        elif context.session.can_send_request:
            result = await dispatch(elicitation.by_request(context))
        else:
            result = await self.pending.begin(call, dispatch)
        if not isinstance(result, Result):
            return result
        return types.CallToolResult(content=[_content_block(part) for part in result.parts], is_error=result.is_error)

    def _stray_answer(self, name: str) -> Result:
        reason = "No call is waiting for this answer: it came too late, or was already used."
        self._log.write("warning", "stray_answer", tool=shorten(name), reason=reason)
        return error_result("denied", reason)

    async def _log_malformed(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        try:
            return await call_next(ctx)
        except (ValidationError, MCPError):
            if ctx.method == "tools/call":
                name = shorten(str((ctx.params or {}).get("name")))
                reason = "It is not a well-formed call."
                self._log.write("warning", "call", tool=name, outcome="refused", started=False, reason=reason)
            raise


def _content_block(part: str | Media) -> types.ContentBlock:
    if isinstance(part, str):
        return types.TextContent(text=part)
    kind = types.ImageContent if part.mime_type.startswith("image/") else types.AudioContent
    return kind(data=part.base64, mime_type=part.mime_type)


class _JsonLogHandler(logging.Handler):
    """The SDK's warnings, as lines of JSON like the rest."""

    def emit(self, record: logging.LogRecord) -> None:
        Log().write("warning", "protocol", reason=shorten(record.getMessage(), 1000))


def run(policy: Policy, command: Sequence[str], log: Log, settings: ProxySettings) -> None:
    """Serve until the client hangs up. Raises `NotStartedError`."""
    logging.basicConfig(handlers=[_JsonLogHandler()])
    try:
        anyio.run(_serve, policy, command, log, settings)
    except* upstream.NotStartedError as group:
        raise upstream.NotStartedError(upstream.first_cause(group)) from None


async def _serve(policy: Policy, command: Sequence[str], log: Log, settings: ProxySettings) -> None:
    async with upstream.start_server(command, settings.start_seconds) as server, anyio.create_task_group() as tasks:
        dispatcher = Dispatcher(
            policy,
            server.tools,
            approver=settings.approver,
            log=log,
            approval_seconds=settings.approval_seconds,
            call_seconds=settings.call_seconds,
            unchanged=server.unchanged,
        )
        proxy = Proxy(dispatcher, log, ask_client=settings.ask_client)
        tasks.start_soon(_exit_on_signal, tasks.cancel_scope, proxy.pending)
        async with stdio_server() as (reading, writing):
            await proxy.server.run(reading, writing, proxy.server.create_initialization_options())
        tasks.cancel_scope.cancel()


async def _exit_on_signal(serving: anyio.CancelScope, pending: elicitation.PendingCalls) -> None:
    """Let calls in flight log their end. Unwinding would hang: the SDK's read of stdin cannot be cancelled."""
    with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
        number = await anext(signals)
        serving.cancel()
        pending.cancel()
        with anyio.CancelScope(shield=True):
            await anyio.sleep(SHUTDOWN_SECONDS)
        os._exit(128 + number)
