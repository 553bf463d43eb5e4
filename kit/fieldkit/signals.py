"""Stopping in good order on Ctrl-C."""

import signal
import time
from typing import Self

TICK = 0.02  # seconds between two looks for a signal


class SignalReceivedError(Exception):
    """Ctrl-C, SIGTERM or SIGHUP arrived."""


class Signals:
    """Holds signals back until `check` is called, so that they never cut into clearing up or saving."""

    arrived = False

    def __enter__(self) -> Self:
        numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
        wanted = [number for number in numbers if number != signal.SIGHUP or not _under_nohup()]
        self._before = {number: signal.signal(number, self._note) for number in wanted}
        return self

    def __exit__(self, *error: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)

    def _note(self, *_: object) -> None:
        self.arrived = True

    def check(self) -> None:
        """Raises `SignalReceivedError` if a signal has arrived since it last did."""
        if self.arrived:
            self.arrived = False
            raise SignalReceivedError

    def sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.check()
            time.sleep(min(left, TICK))


def _under_nohup() -> bool:
    return signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
