"""The guarded client. Every request to an address that a user typed goes through `request`."""

import socket
import ssl
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from ipaddress import ip_address
from typing import Any

import httpcore2
import httpx2
from django.conf import settings

from boundary.addresses import authority, may_connect

MAX_REDIRECTS = 5
CONNECT_SECONDS = 8  # for each of a host's addresses, so that a dead one leaves time for the next
_resolvers = ThreadPoolExecutor(16, "resolver")  # getaddrinfo takes no time-out


class RequestFailed(Exception):
    """No whole answer came. The message names the cause, in words for the person who gave the address."""


@dataclass(frozen=True)
class Answer:
    status: int
    headers: httpx2.Headers
    body: bytes

    @property
    def status_line(self) -> str:
        return f"{self.status} {httpx2.codes.get_reason_phrase(self.status)}".strip()


def request(
    method: str,
    url: str,
    *,
    max_bytes: int,
    seconds: float = 30,
    headers: Mapping[str, str] | None = None,
    body: bytes | None = None,
) -> Answer:
    """Return the answer, whatever its status, or raise RequestFailed. Only a GET follows redirects.

    `seconds` covers everything from the name look-up to the last byte; `max_bytes` counts decompressed bytes.
    """
    transport = _Transport(time.monotonic() + seconds)
    try:
        with httpx2.Client(transport=transport, trust_env=False, headers={"User-Agent": "Readygate"}) as client:
            outgoing = client.build_request(method, url, headers=headers, content=body)
            # The client's own redirect loop would read each redirect's body with no cap.
            for _ in range(MAX_REDIRECTS + 1):
                _check(outgoing.url)
                with closing(client.send(outgoing, stream=True)) as response:
                    if method != "GET" or response.next_request is None:
                        return Answer(response.status_code, response.headers, _read(response, max_bytes))
                    outgoing = response.next_request
    except (httpx2.TimeoutException, TimeoutError):
        raise RequestFailed(f"The server did not answer in time (the limit is {seconds:g} seconds).") from None
    except (httpx2.InvalidURL, UnicodeError) as error:
        raise RequestFailed(f"This is not a valid address: {error}") from None
    except httpx2.HTTPError as error:
        raise RequestFailed(f"The request failed: {error}") from None
    raise RequestFailed(f"The address redirects more than {MAX_REDIRECTS} times.")


def _check(url: httpx2.URL) -> None:
    if url.scheme not in ("http", "https") or not url.host:
        raise RequestFailed("Only addresses that start with https:// or http:// can be fetched.")
    if url.userinfo:
        raise RequestFailed("An address cannot hold a user name or password: everyone in the team would see it.")
    if url.port is not None and not 0 < url.port < 2**16:
        raise RequestFailed(f"This is not a valid address: there is no port {url.port}.")


def _read(response: httpx2.Response, max_bytes: int) -> bytes:
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > max_bytes:
            raise RequestFailed(f"The answer is larger than the limit of {max_bytes / 2**20:g} MB.")
    return bytes(body)


def _left(deadline: float) -> float:
    left = deadline - time.monotonic()
    if left <= 0:
        raise httpcore2.ReadTimeout
    return left


@cache
def _tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


class _Transport(httpx2.HTTPTransport):
    def __init__(self, deadline: float) -> None:
        # HTTPTransport takes no network backend, and this pool is all that its own constructor sets.
        self._pool = httpcore2.ConnectionPool(ssl_context=_tls(), network_backend=_Guard(deadline))


@dataclass
class _Guard(httpcore2.NetworkBackend):
    """Connects to the very address that it checked, so a name cannot resolve to another in between."""

    deadline: float

    def connect_tcp(self, host: str, port: int, *args: Any, **kwargs: Any) -> httpcore2.NetworkStream:
        *others, last = self._permitted_addresses(host, port)
        for address in others:
            try:
                return self._connect(address, port)
            except (httpcore2.ConnectError, httpcore2.ConnectTimeout):
                continue
        return self._connect(last, port)

    def _permitted_addresses(self, host: str, port: int) -> list[str]:
        look_up = _resolvers.submit(socket.getaddrinfo, host, port, type=socket.SOCK_STREAM)
        try:
            found = [str(entry[4][0]) for entry in look_up.result(_left(self.deadline))]
        except socket.gaierror:
            raise RequestFailed(f"The host {host} was not found.") from None
        permitted = [each for each in found if may_connect(host, port, ip_address(each), settings.FETCH_ALLOW)]
        if not permitted:
            raise RequestFailed(
                f"{host} is not a public address. To allow it, whoever runs Readygate can add "
                f"{authority(host, port)} to READYGATE_FETCH_ALLOW."
            )
        return permitted

    def _connect(self, address: str, port: int) -> httpcore2.NetworkStream:
        timeout = min(CONNECT_SECONDS, _left(self.deadline))
        return _TimedStream(httpcore2.SyncBackend().connect_tcp(address, port, timeout), self.deadline)


@dataclass
class _TimedStream(httpcore2.NetworkStream):
    """Gives each operation only the time that is left, so a server that drips bytes cannot outlast the deadline."""

    stream: httpcore2.NetworkStream
    deadline: float

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self.stream.read(max_bytes, _left(self.deadline))

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self.stream.write(buffer, _left(self.deadline))

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore2.NetworkStream:
        return _TimedStream(self.stream.start_tls(ssl_context, server_hostname, _left(self.deadline)), self.deadline)

    def get_extra_info(self, info: str) -> Any:
        return self.stream.get_extra_info(info)

    def close(self) -> None:
        self.stream.close()
