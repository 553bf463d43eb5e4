"""Sending to a broker across a network without ever waiting for it. A message is only a nudge, so it may be dropped."""

import atexit
import logging
import queue
import threading
from collections.abc import Callable
from contextlib import suppress

logger = logging.getLogger(__name__)

MAX_WAITING = 1000
PARTING_SECONDS = 2


class Courier:
    def __init__(self) -> None:
        self.waiting = queue.Queue[Callable[[], object]](MAX_WAITING)
        self.starting = threading.Lock()
        self.thread: threading.Thread | None = None
        self.failing = False
        atexit.register(self.finish)

    def carry(self, send: Callable[[], object]) -> None:
        with self.starting:
            if self.thread is None:  # started late, since a thread does not outlive a fork
                self.thread = threading.Thread(target=self._deliver, name="courier", daemon=True)
                self.thread.start()
        with suppress(queue.Full):
            self.waiting.put_nowait(send)

    def finish(self) -> None:
        """Give what is still waiting a moment to leave."""
        if self.thread:
            sent = threading.Event()
            self.carry(sent.set)
            sent.wait(PARTING_SECONDS)

    def _deliver(self) -> None:
        while True:
            try:
                self.waiting.get()()
            except Exception as error:
                if not self.failing:
                    logger.warning("The queue cannot be reached, so work waits until it can: %s", error)
                self.failing = True
            else:
                self.failing = False
