"""Whether anything is watching. A beat is a scheduled task, so it shows that scheduler, queue and a worker all work."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from celery import shared_task
from django.core.cache import cache
from django.db import Error
from django.http import HttpRequest
from django.utils import timezone

KEY = "readygate.heartbeat"
SILENCE = timedelta(seconds=60)  # four missed beats
ASK_AGAIN = timedelta(seconds=2)


@shared_task
def beat() -> None:
    cache.set(KEY, timezone.now(), None)


def last_beat() -> datetime | None:
    at: datetime | None = cache.get(KEY)
    return at


@dataclass
class Listener:
    """What one web process knows. While the last beat that it saw is recent, it has no need to ask the database."""

    started_at: datetime | None = None
    heard_at: datetime | None = None
    asked_at: datetime | None = None

    def is_silent(self, now: datetime) -> bool:
        if self.started_at is None or self._is_recent(now):
            return False
        if self.asked_at is None or now - self.asked_at >= ASK_AGAIN:
            self.heard_at = last_beat()
            self.asked_at = now
        return not self._is_recent(now)

    def _is_recent(self, now: datetime) -> bool:
        """The web server's own start counts as a beat, which gives a worker that starts with it time to do so."""
        return any(at and now - at < SILENCE for at in (self.started_at, self.heard_at))


listener = Listener()


def page_context(request: HttpRequest) -> dict[str, object]:
    with suppress(Error):  # an error page is drawn even without the database
        return {"unwatched": listener.is_silent(timezone.now()), "last_watched": listener.heard_at}
    return {}
