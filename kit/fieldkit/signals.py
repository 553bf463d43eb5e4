"""Stopping cleanly on Ctrl-C."""

import signal
import sys
import time
from typing import Self

POLL_SECONDS = 0.02  # how often a wait checks for a signal


class SignalReceivedError(Exception):
    """Ctrl-C, SIGTERM or SIGHUP arrived."""


class DeferredSignals:
    """Defers signals until `check` is called, so that they never interrupt cleanup or saving."""

    arrived = False

    def __enter__(self) -> Self:
        wanted = [signal.SIGINT, signal.SIGTERM]
        if sys.platform != "win32":
            wanted += [signal.SIGQUIT] if _under_nohup() else [signal.SIGQUIT, signal.SIGHUP]
        self._old_handlers = {number: signal.signal(number, self._handle) for number in wanted}
        return self

    def __exit__(self, *error: object) -> None:
        for number, handler in self._old_handlers.items():
            signal.signal(number, handler)

    def _handle(self, *_: object) -> None:
        self.arrived = True

    def check(self) -> None:
        """Raises `SignalReceivedError` if a signal has arrived since the last check."""
        if self.arrived:
            self.arrived = False
            raise SignalReceivedError

    def sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.check()
            time.sleep(min(left, POLL_SECONDS))


def _under_nohup() -> bool:
    return signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
