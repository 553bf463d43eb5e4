"""Limits on how many tasks of each kind run at once, so that slow fetches or renders hold up only their own kind."""

from collections import defaultdict
from datetime import UTC, datetime
from threading import Semaphore
from typing import Any

from celery.contrib.django.task import DjangoTask

# A task's kind is the first word of its name. Renders are bound by the processor; fetches and sends mostly wait.
MAX_RUNNING = {"records": 1, "watches": 16, "outbox": 8}
MAX_RUNNING_OF_OTHER_KINDS = 2

_slots = defaultdict(
    lambda: Semaphore(MAX_RUNNING_OF_OTHER_KINDS), {kind: Semaphore(limit) for kind, limit in MAX_RUNNING.items()}
)


class LimitedTask(DjangoTask):  # type: ignore[type-arg]
    """The base of every task. In a worker it waits for a free slot of its kind, and is dropped if it expires first."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self.request.called_directly or self.request.is_eager:
            return self.run(*args, **kwargs)
        slots = _slots[self.name.partition(".")[0]]
        if not slots.acquire(timeout=self._seconds_to_expiry()):
            return None
        try:
            return self.run(*args, **kwargs)
        finally:
            slots.release()

    def _seconds_to_expiry(self) -> float | None:
        if not self.request.expires:
            return None
        return (datetime.fromisoformat(str(self.request.expires)) - datetime.now(UTC)).total_seconds()
