"""Getting a source's bytes from its address."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from django.utils.http import parse_http_date_safe

from boundary import http
from watches import keys
from watches.extract.extraction import UnreadableError
from watches.extract.extractors import MAX_BYTES
from watches.models import ApiKey

MAX_WAIT = timedelta(hours=24)
HIDDEN = "[API key]"


class FetchError(UnreadableError):
    """The address gave no document. `answer` is what it gave instead, if anything."""

    def __init__(self, reason: str, answer: http.Response | None = None, not_before: datetime | None = None) -> None:
        super().__init__(reason)
        self.answer, self.not_before = answer, not_before


@dataclass(frozen=True)
class Fetched:
    body: bytes
    validators: dict[str, str]  # to pass to a later fetch, once the body has been read well
    not_modified: bool = False


def fetch(
    session: http.Session, url: str, key: ApiKey | None, now: datetime, validators: Mapping[str, str] | None = None
) -> Fetched:
    """Raises FetchFailed. Neither the result nor the error holds the key, even if the server quotes it."""
    conditions = {name: value for name, value in (validators or {}).items() if name != "from"}
    answer = _get(session, url, key, conditions)
    if answer.status == 304 and validators:
        if validators["from"] == _origin_mark(answer):
            return Fetched(b"", dict(validators), not_modified=True)
        answer = _get(session, url, key, {})  # it redirects elsewhere now, and this 304 is about another document
    if answer.status == 200:
        return Fetched(answer.body, _validators(answer))
    reason = f"The server answered {answer.status_line}."
    if answer.status == 401 or (answer.status == 403 and key):
        reason += " It refused the API key." if key else " It may need an API key."
    raise FetchError(reason, answer, _not_before(answer, now))


def fetch_once(url: str, key: ApiKey | None, now: datetime) -> bytes:
    with http.Session() as session:
        return fetch(session, url, key, now).body


def _get(session: http.Session, url: str, key: ApiKey | None, conditions: dict[str, str]) -> http.Response:
    secret = ""
    try:
        secret = keys.secret_for(key, url) if key else ""
        answer = session.request(
            "GET",
            url,
            max_bytes=MAX_BYTES,
            headers={"Accept-Language": "en"} | conditions,
            credentials=keys.headers(key.style, secret) if key else None,
        )
    except (http.RequestError, keys.ApiKeyError) as error:
        reason = re.sub(re.escape(secret), HIDDEN, str(error), flags=re.IGNORECASE) if secret else str(error)
        raise FetchError(reason) from None
    return replace(answer, body=answer.body.replace(secret.encode(), HIDDEN.encode())) if secret else answer


def _validators(answer: http.Response) -> dict[str, str]:
    etag, modified = answer.headers.get("ETag", ""), answer.headers.get("Last-Modified", "")
    # Dates count whole seconds, so one from this very second would hide a second edit within it.
    name, value = ("If-None-Match", etag) if etag else ("If-Modified-Since", modified)
    if value == answer.headers.get("Date") or not re.fullmatch("[ -~]{1,500}", value):
        return {}
    return {name: value, "from": _origin_mark(answer)}


def _origin_mark(answer: http.Response) -> str:
    """Stands for the address at which redirects ended, which may hold a token."""
    return hashlib.sha256(answer.url.encode()).hexdigest()[:16]


def _not_before(answer: http.Response, now: datetime) -> datetime | None:
    asked = answer.headers.get("Retry-After", "")
    if re.fullmatch("[0-9]{1,10}", asked):
        return now + min(timedelta(seconds=int(asked)), MAX_WAIT)
    if timestamp := parse_http_date_safe(asked):
        return min(datetime.fromtimestamp(timestamp, UTC), now + MAX_WAIT)
    return None
