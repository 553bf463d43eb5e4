"""MCP's stdio transport: a child process that reads and prints one message a line."""

import io
import json
import os
import queue
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from fieldkit.repository.exporting import child_environment, kill_tree
from fieldkit.repository.mcp_config import McpServer
from fieldkit.repository.mcp_protocol import ByteBudget, ListingError, Message, StoppedError, parse_message

GRACE_SECONDS = 2  # to exit once its input is closed, and again after SIGTERM


class StdioTransport:
    def __init__(self, server: McpServer, stderr: IO[bytes]) -> None:
        program, *arguments = server.command
        if sys.platform == "win32":
            program = shutil.which(program) or program  # npx is npx.cmd
        try:
            self._process = subprocess.Popen(
                [program, *arguments],
                bufsize=0,  # so that closing its input never waits for a write
                cwd=server.folder,
                env=child_environment() | server.env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                start_new_session=True,  # so that a launcher, such as npx, is stopped with all that it started
            )
        except OSError as error:
            cause = f"{error.filename or program}: {error.strerror}"
            raise ListingError("could not be started", cause) from None
        except ValueError as error:
            raise ListingError("could not be started", error) from None
        assert self._process.stdin
        self._stdin = self._process.stdin
        self._received: queue.SimpleQueue[bytes | ListingError] = queue.SimpleQueue()
        threading.Thread(target=self._read, args=[self._process.stdout], daemon=True).start()

    def send(self, message: Message, version: str) -> None:
        try:
            self._stdin.write(json.dumps(message).encode() + b"\n")
        except BrokenPipeError:
            raise StoppedError from None

    def request(self, message: Message, version: str, seconds: float | None) -> Iterator[Message]:
        self.send(message, version)
        while True:
            try:
                line = self._received.get(timeout=seconds)
            except queue.Empty:
                raise TimeoutError from None
            if isinstance(line, ListingError):
                raise line
            if received := parse_message(line):
                yield received

    def close(self) -> None:
        self._stdin.close()
        self._wait()
        if sys.platform != "win32":
            for number in (signal.SIGTERM, signal.SIGKILL):
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(self._process.pid, number)
                self._wait()
        elif self._process.returncode is None:
            kill_tree(self._process)

    def _wait(self) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(GRACE_SECONDS)

    def _read(self, pipe: io.RawIOBase) -> None:
        with io.BufferedReader(pipe) as stdout:
            try:
                for line in ByteBudget().lines(stdout):
                    if b"jsonrpc" in line:  # log lines would only fill the queue
                        self._received.put(line)
                raise StoppedError
            except ListingError as error:
                self._received.put(error)
