"""The guarded client. Every request to an address that a user typed goes through a `Session`."""

import hashlib
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Self

import httpcore2
import httpx2
from django.utils.http import parse_http_date_safe

from boundary.connections import Guard, UnreachableError, open_pool
from fieldkit.errors import UserError

MAX_RETRY_AFTER = timedelta(hours=24)
MAX_REDIRECTS = 5
REDIRECTS = (301, 302, 303, 307, 308)
DEFAULT_HEADERS = {"Accept": "*/*", "Accept-Encoding": "gzip, deflate", "User-Agent": "Readygate"}


class RequestError(UserError):
    """No complete response came. The message names the cause."""


@dataclass(frozen=True)
class Response:
    status: int
    headers: httpx2.Headers
    body: bytes
    url: str  # where the redirects ended
    sent_sha256: str = ""  # of the body as it was sent, before decompression

    @property
    def status_line(self) -> str:
        return f"{self.status} {httpx2.codes.get_reason_phrase(self.status)}".strip()

    def retry_after(self, now: datetime) -> datetime | None:
        """When the server asks to be tried again, up to `MAX_RETRY_AFTER` from now."""
        header = self.headers.get("Retry-After", "")
        if re.fullmatch("[0-9]{1,10}", header):
            return now + min(timedelta(seconds=int(header)), MAX_RETRY_AFTER)
        if timestamp := parse_http_date_safe(header):
            return min(datetime.fromtimestamp(timestamp, UTC), now + MAX_RETRY_AFTER)
        return None


class Session:
    """Requests, one at a time, that share their connections and nothing else. Use it in a `with`."""

    def __init__(self) -> None:
        self._guard = Guard()
        self._pool = open_pool(self._guard)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._pool.close()

    def request(
        self,
        method: str,
        url: str,
        *,
        max_bytes: int,
        seconds: float = 30,
        headers: Mapping[str, str] | None = None,
        credentials: Mapping[str, str] | None = None,
        body: bytes | None = None,
        known_sha256: str = "",
    ) -> Response:
        """Return the response, whatever its status, or raise `RequestError`. Only a GET follows redirects.

        `seconds` covers everything from the name look-up to the last byte; `max_bytes` limits the body both as it is
        sent and decompressed.
        `credentials` are headers that a redirect to another scheme, host or port drops, even if a later one returns.
        A 200 whose `sent_sha256` is `known_sha256` is not decompressed, and has no body.
        """
        self._guard.deadline = time.monotonic() + seconds
        try:
            first_url = target = httpx2.URL(url)
            _validate_url(target)
            if credentials and target.scheme == "http" and self._is_public(target):
                raise RequestError("A key is not sent over the internet in the clear. Use an https:// address.")
            redirects: list[httpx2.Response] = []  # for their cookies. Their bodies are never read.
            while len(redirects) <= MAX_REDIRECTS:
                sent = {**(headers or {}), **(credentials or {}), **_cookie_header(redirects, target)}
                with self._send(method, target, sent, body) as response:
                    received = httpx2.Headers(response.headers)
                    if not (method == "GET" and response.status in REDIRECTS and "Location" in received):
                        return _read(response, received, target, max_bytes, known_sha256)
                asked = httpx2.Request(method, target)
                redirects.append(httpx2.Response(response.status, headers=received, request=asked))
                target = target.join(received["Location"])
                _validate_url(target)
                if target.origin != first_url.origin:
                    credentials = None
        except UnreachableError as error:
            raise RequestError(str(error)) from None
        except (httpcore2.TimeoutException, TimeoutError):
            raise RequestError(f"The server did not answer in time (the limit is {seconds:g} seconds).") from None
        except (httpx2.InvalidURL, ValueError) as error:
            raise RequestError(f"This is not a valid address: {error}") from None
        except (httpcore2.NetworkError, httpcore2.ProtocolError, httpx2.DecodingError) as error:
            raise RequestError(f"The request failed: {error}") from None
        raise RequestError(f"The address redirects more than {MAX_REDIRECTS} times.")

    def _is_public(self, url: httpx2.URL) -> bool:
        return self._guard.is_public(url.raw_host.decode(), url.port or 80)

    def _send(
        self, method: str, url: httpx2.URL, headers: dict[str, str], body: bytes | None
    ) -> AbstractContextManager[httpcore2.Response]:
        self._guard.uses_tls = url.scheme == "https"
        target = httpcore2.URL(scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path)
        lines = [(name.encode("ascii"), value.encode("ascii")) for name, value in (DEFAULT_HEADERS | headers).items()]
        return self._pool.stream(method, target, headers=[(b"Host", url.netloc), *lines], content=body)


def _cookie_header(redirects: list[httpx2.Response], url: httpx2.URL) -> dict[str, str]:
    """Some sites set a cookie, and redirect until it comes back."""
    if not redirects:
        return {}
    cookies = httpx2.Cookies()
    for redirect in redirects:
        cookies.extract_cookies(redirect)
    cookie = httpx2.Request("GET", url, cookies=cookies).headers.get("Cookie")
    return {"Cookie": cookie} if cookie else {}


def _validate_url(url: httpx2.URL) -> None:
    if url.scheme not in ("http", "https") or not url.host:
        raise RequestError("Only addresses that start with https:// or http:// can be fetched.")
    if url.userinfo:
        raise RequestError("An address cannot hold a user name or password: everyone in the team would see it.")
    if url.port is not None and not 0 < url.port < 2**16:
        raise RequestError(f"This is not a valid address: there is no port {url.port}.")


def _read(
    response: httpcore2.Response, headers: httpx2.Headers, url: httpx2.URL, max_bytes: int, known_sha256: str
) -> Response:
    """Decompressing takes longer than fetching, so the body is hashed first."""
    status = response.status
    body = _join(response.iter_stream(), max_bytes)
    sha256 = hashlib.sha256(body).hexdigest()
    if status == 200 and sha256 == known_sha256:
        body = b""
    elif "Content-Encoding" in headers:
        compressed = httpx2.Response(status, headers=headers, stream=httpx2.ByteStream(body))
        body = _join(compressed.iter_bytes(), max_bytes)
    return Response(status, headers, body, str(url), sha256)


def _join(chunks: Iterator[bytes], max_bytes: int) -> bytes:
    kept, size = [], 0
    for chunk in chunks:
        kept.append(chunk)
        if (size := size + len(chunk)) > max_bytes:
            raise RequestError(f"The answer is larger than the limit of {max_bytes / 2**20:g} MB.")
    return b"".join(kept)
