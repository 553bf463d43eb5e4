"""Getting a source's bytes from its address."""

from datetime import datetime, timedelta

from django.conf import settings

from boundary import http
from formats.content.extraction import MAX_BYTES
from formats.content.reading import Unreadable


class FetchFailed(Unreadable):
    """The address gave no document. `body` is what it gave instead, if anything."""

    def __init__(self, reason: str, body: bytes | None = None) -> None:
        super().__init__(reason)
        self.body = body


def fetch(url: str) -> bytes:
    try:
        answer = http.request("GET", url, max_bytes=MAX_BYTES, headers={"Accept-Language": "en"})
    except http.RequestFailed as error:
        raise FetchFailed(str(error)) from None
    if answer.status != 200:
        raise FetchFailed(f"The server answered {answer.status_line}.", answer.body)
    return answer.body


def next_check(now: datetime) -> datetime:
    return now + timedelta(seconds=settings.CHECK_EVERY_SECONDS)
