"""Opening the guarded client's connections: only to permitted addresses, through any proxy, and to a deadline."""

import socket
import ssl
import time
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from ipaddress import ip_address
from typing import Any

import httpcore2
import httpx2
from django.conf import settings

from boundary.addresses import Address, authority, is_listed, is_public, may_connect

MAX_CONNECT_SECONDS = 8  # for each of a host's addresses, so that a dead one leaves time for the next
_resolvers = ThreadPoolExecutor(32, "resolver")  # getaddrinfo takes no time-out


class UnreachableError(Exception):
    """No connection was made. The message names the cause."""


@cache
def _tls() -> ssl.SSLContext:
    """One context for the process, because loading the certificates is slow."""
    return httpx2.create_ssl_context()


def open_pool(guard: "Guard") -> httpcore2.ConnectionPool:
    """httpx2's own client takes no network backend, so requests go to the pool that it is built on."""
    return httpcore2.ConnectionPool(ssl_context=_tls(), network_backend=guard, keepalive_expiry=2)


@dataclass
class Guard(httpcore2.NetworkBackend):
    """Connects to the very address that it checked, so a name cannot resolve to another in between.

    Its fields describe the current request.
    """

    deadline: float = 0
    uses_tls: bool = False

    def seconds_left(self) -> float:
        left = self.deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError
        return left

    def is_public(self, host: str, port: int) -> bool:
        return any(map(is_public, self._permitted_addresses(host, port)))

    def connect_tcp(self, host: str, port: int, *args: Any, **kwargs: Any) -> httpcore2.NetworkStream:
        *others, last = self._permitted_addresses(host, port)
        for address in others:
            with suppress(httpcore2.ConnectError, httpcore2.ConnectTimeout):
                return self._reach(host, address, port)
        return self._reach(host, last, port)

    def _permitted_addresses(self, host: str, port: int) -> list[Address]:
        lookup = _resolvers.submit(socket.getaddrinfo, host, port, type=socket.SOCK_STREAM)
        try:
            addresses = [ip_address(entry[4][0]) for entry in lookup.result(self.seconds_left())]
        except socket.gaierror:
            raise UnreachableError(f"The host {host} was not found.") from None
        permitted = [address for address in addresses if may_connect(host, port, address, settings.FETCH_ALLOW)]
        if not permitted:
            raise UnreachableError(
                f"{host} is not a public address. To allow it, whoever runs Readygate can add "
                f"{authority(host, port)} to READYGATE_FETCH_ALLOW."
            )
        return permitted

    def _reach(self, host: str, address: Address, port: int) -> httpcore2.NetworkStream:
        if not settings.FETCH_PROXY or is_listed(host, port, address, settings.FETCH_NO_PROXY):
            return self._connect(str(address), port)
        # Proxies allow hosts by name. A name is safe under TLS: if it resolves elsewhere for the proxy, the
        # certificate fails before any request is sent.
        return self._tunnel(authority(host if self.uses_tls else str(address), port))

    def _connect(self, host: str, port: int) -> httpcore2.NetworkStream:
        timeout = min(MAX_CONNECT_SECONDS, self.seconds_left())
        return _TimedStream(httpcore2.SyncBackend().connect_tcp(host, port, timeout), self)

    def _tunnel(self, target: str) -> httpcore2.NetworkStream:
        proxy = httpx2.Proxy(settings.FETCH_PROXY)
        url = httpcore2.URL(scheme=proxy.url.raw_scheme, host=proxy.url.raw_host, port=proxy.url.port, target=target)
        headers = {"Host": target}
        if proxy.raw_auth:
            headers["Proxy-Authorization"] = f"Basic {b64encode(b':'.join(proxy.raw_auth)).decode()}"
        try:
            stream = self._connect(proxy.url.host, url.origin.port)
        except (httpcore2.ConnectError, httpcore2.ConnectTimeout):
            raise UnreachableError("The proxy that READYGATE_PROXY names cannot be reached.") from None
        if proxy.url.scheme == "https":
            stream = stream.start_tls(_tls(), proxy.url.host)
        connection = httpcore2.HTTP11Connection(url.origin, stream)
        response = connection.handle_request(httpcore2.Request("CONNECT", url, headers=list(headers.items())))
        if not 200 <= response.status < 300:
            connection.close()
            raise UnreachableError(f"The proxy refused to connect to {target}: it answered {response.status}.")
        tunnel: httpcore2.NetworkStream = response.extensions["network_stream"]
        return tunnel


@dataclass
class _TimedStream(httpcore2.NetworkStream):
    """Gives each operation only the time that is left, so a server that sends slowly cannot outlast the deadline."""

    stream: httpcore2.NetworkStream
    guard: Guard

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self.stream.read(max_bytes, self.guard.seconds_left())

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self.stream.write(buffer, self.guard.seconds_left())

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore2.NetworkStream:
        return _TimedStream(self.stream.start_tls(ssl_context, server_hostname, self.guard.seconds_left()), self.guard)

    def get_extra_info(self, info: str) -> Any:
        return self.stream.get_extra_info(info)

    def close(self) -> None:
        self.stream.close()
