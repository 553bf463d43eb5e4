"""Waitress spools a large body to disk before the app sees it, and if that fails would hang up without a word."""

from contextlib import suppress
from typing import Any, NoReturn

from waitress.buffers import OverflowableBuffer
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser


class NotSpooled(Exception):
    """The request's body was lost. It is no `OSError`, which Django would take for a client that had gone away."""


class Spool(OverflowableBuffer):
    """After a failed write it drops the body, and whoever reads it learns why."""

    failure: OSError | None = None

    def append(self, s: bytes) -> None:
        if self.failure:
            return
        try:
            super().append(s)
        except OSError as error:
            self.failure = error.with_traceback(None)  # whose frames may hold a file open
            with suppress(OSError):  # closing tries the write again
                self.close()

    def getfile(self) -> Any:
        return self if self.failure else super().getfile()

    def read(self, size: int = -1) -> NoReturn:
        raise NotSpooled from self.failure

    readline = read


class Parser(HTTPRequestParser):
    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        if self.body_rcv is not None:
            self.body_rcv.buf = Spool(self.adj.inbuf_overflow)


class Channel(HTTPChannel):
    parser_class = Parser
