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
from fieldkit.guard.arguments import brief
from fieldkit.guard.dispatcher import Dispatcher, NoResultError
from fieldkit.guard.log import Log
from fieldkit.guard.policy import Policy
from fieldkit.guard.results import ADVICE, Media, Result, stopped

LAST_LINES_SECONDS = 0.2
RELIST_SECONDS = 2

Context = ServerRequestContext[Any]


@dataclass(frozen=True)
class Settings:
    ask_client: bool
    approver: Approver  # for when the client is not asked
    approval_seconds: float
    call_seconds: float
    start_seconds: float


class Proxy:
    def __init__(self, dispatcher: Dispatcher, log: Log, *, ask_client: bool) -> None:
        self._dispatcher, self._log, self._ask_client = dispatcher, log, ask_client
        self.held = elicitation.HeldCalls()
        self.server = Server("readygate-guard", instructions=ADVICE, on_list_tools=self._list, on_call_tool=self._call)
        self.server.middleware.append(self._log_malformed)

    async def _list(self, context: Context, page: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        """Names, descriptions and schemas only: the record does not cover titles, hints or output schemas."""
        with suppress(NoResultError), anyio.move_on_after(RELIST_SECONDS):  # a call asks again, and says what is wrong
            await self._dispatcher.refresh()
        tools = self._dispatcher.tools
        return types.ListToolsResult(
            tools=[types.Tool(name=one.name, description=one.description, input_schema=one.schema) for one in tools]
        )

    async def _call(
        self, context: Context, call: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        dispatch = partial(self._dispatcher.call, call.name, call.arguments or {})
        result: Result | types.InputRequiredResult
        if call.request_state is not None:
            result = await self.held.resume(call) or self._stray_answer(call.name)
        elif not (self._ask_client and elicitation.can_ask(context)):
            result = await dispatch()
        elif context.session.can_send_request:
            result = await dispatch(elicitation.by_request(context))
        else:
            result = await self.held.begin(call, dispatch)
        if not isinstance(result, Result):
            return result
        return types.CallToolResult(content=[_block(part) for part in result.parts], is_error=result.is_error)

    def _stray_answer(self, name: str) -> Result:
        reason = "No call is waiting for this answer: it came too late, or was already used."
        self._log.write("warning", "stray_answer", tool=brief(name), reason=reason)
        return stopped("denied", reason)

    async def _log_malformed(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        try:
            return await call_next(ctx)
        except (ValidationError, MCPError):
            if ctx.method == "tools/call":
                name, reason = brief(str((ctx.params or {}).get("name"))), "It is not a well-formed call."
                self._log.write("warning", "call", tool=name, outcome="refused", started=False, reason=reason)
            raise


def _block(part: str | Media) -> types.ContentBlock:
    if isinstance(part, str):
        return types.TextContent(text=part)
    kind = types.ImageContent if part.mime_type.startswith("image/") else types.AudioContent
    return kind(data=part.base64, mime_type=part.mime_type)


class _QuotedLogging(logging.Handler):
    """The SDK's warnings, as lines of JSON like the rest."""

    def emit(self, record: logging.LogRecord) -> None:
        Log().write("warning", "protocol", reason=brief(record.getMessage(), 1000))


def run(policy: Policy, command: Sequence[str], log: Log, settings: Settings) -> None:
    """Serve until the client hangs up. Raises `NotStartedError`."""
    logging.basicConfig(handlers=[_QuotedLogging()])
    try:
        anyio.run(_serve, policy, command, log, settings)
    except* upstream.NotStartedError as group:
        raise upstream.NotStartedError(upstream.first_cause(group)) from None


async def _serve(policy: Policy, command: Sequence[str], log: Log, settings: Settings) -> None:
    async with upstream.started(command, settings.start_seconds) as server, anyio.create_task_group() as tasks:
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
        tasks.start_soon(_exit_on_signal, tasks.cancel_scope, proxy.held)
        async with stdio_server() as (reading, writing):
            await proxy.server.run(reading, writing, proxy.server.create_initialization_options())
        tasks.cancel_scope.cancel()


async def _exit_on_signal(serving: anyio.CancelScope, held: elicitation.HeldCalls) -> None:
    """Let calls in flight log their end. Unwinding would hang: the SDK's read of stdin cannot be cancelled."""
    with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
        number = await anext(signals)
        serving.cancel()
        held.cancel()
        with anyio.CancelScope(shield=True):
            await anyio.sleep(LAST_LINES_SECONDS)
        os._exit(128 + number)
