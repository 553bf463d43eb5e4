"""The HTTP request for a source: a conditional GET with its API key. It neither parses nor writes anything."""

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

MAX_RETRY_AFTER = timedelta(hours=24)
KEY_MASK = "[API key]"


class FetchError(UnreadableError):
    """The address gave no document. `response` is what it gave instead, and `not_before` its Retry-After."""

    def __init__(self, reason: str, response: http.Response | None = None, not_before: datetime | None = None) -> None:
        super().__init__(reason)
        self.response = response
        self.not_before = not_before


@dataclass(frozen=True)
class Fetched:
    body: bytes
    validators: dict[str, str]  # headers for a later conditional GET; keep them only if the body proves readable
    not_modified: bool = False


def fetch(
    session: http.Session, url: str, key: ApiKey | None, now: datetime, *, validators: Mapping[str, str] | None = None
) -> Fetched:
    """Get the document, or raise `FetchError`. Neither holds the API key, even if the server quotes it."""
    conditions = {name: value for name, value in (validators or {}).items() if name != "from"}
    response = _get(session, url, key, conditions)
    if response.status == 304 and validators:
        if validators["from"] == _url_hash(response):
            return Fetched(b"", dict(validators), not_modified=True)
        response = _get(session, url, key, {})  # it redirects elsewhere now, and this 304 is about another document
    if response.status == 200:
        return Fetched(response.body, _validators(response))
    reason = f"The server answered {response.status_line}."
    if response.status == 401 or (response.status == 403 and key):
        reason += " It refused the API key." if key else " It may need an API key."
    elif response.status == 429:
        reason += " It is limiting requests."
    raise FetchError(reason, response, _retry_after(response, now))


def fetch_once(url: str, key: ApiKey | None, now: datetime) -> bytes:
    with http.Session() as session:
        return fetch(session, url, key, now).body


def _get(session: http.Session, url: str, key: ApiKey | None, conditions: dict[str, str]) -> http.Response:
    secret = ""
    try:
        secret = keys.secret_for(key, url) if key else ""
        response = session.request(
            "GET",
            url,
            max_bytes=MAX_BYTES,
            headers={"Accept-Language": "en"} | conditions,
            credentials=keys.headers(key.style, secret) if key else None,
        )
    except (http.RequestError, UnreadableError) as error:
        reason = re.sub(re.escape(secret), KEY_MASK, str(error), flags=re.IGNORECASE) if secret else str(error)
        raise FetchError(reason) from None
    return replace(response, body=response.body.replace(secret.encode(), KEY_MASK.encode())) if secret else response


def _validators(response: http.Response) -> dict[str, str]:
    etag, modified = response.headers.get("ETag", ""), response.headers.get("Last-Modified", "")
    # Dates count whole seconds, so one from this very second would hide a second edit within it.
    name, value = ("If-None-Match", etag) if etag else ("If-Modified-Since", modified)
    if value == response.headers.get("Date") or not re.fullmatch("[ -~]{1,500}", value):
        return {}
    return {name: value, "from": _url_hash(response)}


def _url_hash(response: http.Response) -> str:
    """Identifies the URL at which redirects ended, without storing it: it may hold a token."""
    return hashlib.sha256(response.url.encode()).hexdigest()[:16]


def _retry_after(response: http.Response, now: datetime) -> datetime | None:
    header = response.headers.get("Retry-After", "")
    if re.fullmatch("[0-9]{1,10}", header):
        return now + min(timedelta(seconds=int(header)), MAX_RETRY_AFTER)
    if timestamp := parse_http_date_safe(header):
        return min(datetime.fromtimestamp(timestamp, UTC), now + MAX_RETRY_AFTER)
    return None
