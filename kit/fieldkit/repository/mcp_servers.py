"""Starting or calling MCP servers, all at once, and listing their tools."""

import json
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import IO, Any

from fieldkit.repository.config import BuildError
from fieldkit.repository.exporting import last_error
from fieldkit.repository.mcp_config import McpServer
from fieldkit.repository.mcp_protocol import Client, ListingError, Message, StoppedError, Transport
from fieldkit.repository.mcp_stdio import GRACE_SECONDS, StdioTransport
from fieldkit.signals import POLL_SECONDS, DeferredSignals


def list_servers(servers: Sequence[McpServer], seconds: float) -> list[tuple[str, Any]]:
    """Each server's name and whole `tools/list`.

    Once all have been stopped, the first failure is raised as `BuildError`, or a signal as `SignalReceivedError`.
    """
    with ExitStack() as files:
        listings = [_Listing(server, seconds, files.enter_context(tempfile.TemporaryFile())) for server in servers]
        with DeferredSignals() as signals:
            try:
                for listing in listings:
                    listing.open()
                _run_together([listing.run for listing in listings], seconds, signals.check)
                outcomes = [listing.outcome for listing in listings]  # now, since closing makes a slow one fail
            finally:
                _run_together([listing.close for listing in listings], 3 * GRACE_SECONDS, lambda: None)
        signals.check()
        for listing, outcome in zip(listings, outcomes, strict=True):
            if isinstance(outcome, Exception):
                raise listing.explain(outcome) from None
    return [(listing.name, {"tools": tools}) for listing, tools in zip(listings, outcomes, strict=True)]


def _run_together(jobs: Sequence[Callable[[], None]], seconds: float, check: Callable[[], None]) -> None:
    """Threads give one overall deadline: a socket's timeout covers neither DNS nor a reply that trickles in."""
    deadline = time.monotonic() + seconds
    threads = [threading.Thread(target=job, daemon=True) for job in jobs]
    for thread in threads:
        thread.start()
    for thread in threads:
        while thread.is_alive() and time.monotonic() < deadline:
            check()
            thread.join(POLL_SECONDS)


class _Listing:
    def __init__(self, server: McpServer, seconds: float, stderr: IO[bytes]) -> None:
        self._server = server
        self._seconds = seconds
        self._stderr = stderr
        self._transport: Transport | None = None
        self.name = server.name
        self.outcome: list[Message] | Exception = TimeoutError()

    def open(self) -> None:
        try:
            if self._server.url:
                from fieldkit.repository.mcp_http import HttpTransport  # slow to import, and most servers are local

                self._transport = HttpTransport(self._server, self._seconds)
            else:
                self._transport = StdioTransport(self._server, self._stderr)
        except ListingError as error:
            self.outcome = error

    def run(self) -> None:
        if not self._transport:
            return
        try:
            own_name, tools = Client(self._transport).list_tools()
            self.name = self.name or own_name
            listed = json.dumps([self.name, tools], ensure_ascii=False)
            for name, key in self._server.keys.items():
                if key in listed:
                    raise ListingError(f"puts the value of {name} in its tool list, so the list is not used")
            self.outcome = tools
        except Exception as error:
            self.outcome = error

    def close(self) -> None:
        if self._transport:
            self._transport.close()

    def explain(self, error: Exception) -> BuildError:
        def quote(text: object) -> str:
            return f"{self._server.without_secrets(str(text)).rstrip('.'):.300}"

        match error:
            case TimeoutError():
                cause = f"did not list its tools within {self._seconds:g} s."
            case ListingError():
                cause = f"{error.problem}: {quote(error.detail)}." if error.detail else f"{error.problem}."
            case RecursionError():
                cause = "sent a reply that is nested too deeply."
            case _:
                cause = f"did not list its tools: {quote(error)}."
        if isinstance(error, TimeoutError | StoppedError) and (line := last_error(self._stderr)):
            cause += f" It printed: {quote(line)}"
        label = f"The MCP server {self._server.name}".strip()
        return BuildError(f"{label} {cause}")
