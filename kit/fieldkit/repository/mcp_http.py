"""MCP's streamable HTTP transport: a POST for each message, answered by JSON or by server-sent events."""

import base64
import json
import string
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPException, HTTPResponse, IncompleteRead, InvalidURL
from urllib.error import URLError
from urllib.parse import quote, unquote_to_bytes, urlsplit

from fieldkit.http_opener import opener_for
from fieldkit.repository.mcp_config import McpServer
from fieldkit.repository.mcp_protocol import (
    STATELESS_VERSION,
    ByteBudget,
    ListingError,
    Message,
    ReplyError,
    StoppedError,
    parse_message,
)

CLOSE_SECONDS = 2
RETRY_SECONDS = 1.0  # before an event stream is resumed, unless the server gives its own
RPC_ERROR_STATUSES = (400, 404)  # with these, a JSON-RPC error in the body says more than the status


class HttpTransport:
    def __init__(self, server: McpServer, seconds: float) -> None:
        self._seconds = seconds
        self._budget = ByteBudget()
        self._headers = {"User-Agent": "readygate"} | server.headers
        self._session_headers: dict[str, str] = {}
        with _explained():
            address = urlsplit(server.url)
            credentials, _, host = address.netloc.rpartition("@")
            self._url = quote(address._replace(netloc=host).geturl(), safe=string.punctuation)
            self._opener = opener_for(self._url)
        self._opener.add_handler(urllib.request.HTTPCookieProcessor())  # a load balancer may route a session by one
        if credentials:
            user, _, password = credentials.partition(":")
            encoded = base64.b64encode(unquote_to_bytes(f"{user}:{password}")).decode()
            self._headers["Authorization"] = f"Basic {encoded}"

    def send(self, message: Message, version: str) -> None:
        with _explained():
            self._post(message, version, None).close()

    def request(self, message: Message, version: str, seconds: float | None) -> Iterator[Message]:
        with _explained(), self._post(message, version, seconds) as response:
            if response.status >= 300:
                yield self._refusal(response) | {"id": message["id"]}
                return
            if message["method"] == "initialize" and (session_id := response.headers["Mcp-Session-Id"]):
                self._session_headers["Mcp-Session-Id"] = session_id
            is_stream = response.headers.get_content_type() == "text/event-stream"
            for body in self._events(response) if is_stream else [self._body(response)]:
                if received := parse_message(body):
                    # An error may have no id, and can only be this request's.
                    yield received | {"id": message["id"]} if "error" in received else received

    def close(self) -> None:
        if "Mcp-Session-Id" in self._session_headers:
            with suppress(ListingError, TimeoutError), _explained():
                self._open("DELETE", {}, CLOSE_SECONDS).close()

    def _post(self, message: Message, version: str, seconds: float | None) -> HTTPResponse:
        headers = {"Content-Type": "application/json"}
        if version == STATELESS_VERSION:
            headers |= {"MCP-Protocol-Version": version, "Mcp-Method": message.get("method", "")}
        elif version:
            self._session_headers["MCP-Protocol-Version"] = version
        return self._open("POST", headers, seconds, json.dumps(message).encode())

    def _open(
        self, method: str, headers: dict[str, str], seconds: float | None, body: bytes | None = None
    ) -> HTTPResponse:
        headers = self._headers | self._session_headers | {"Accept": "application/json, text/event-stream"} | headers
        request = urllib.request.Request(self._url, body, headers, method=method)
        response: HTTPResponse = self._opener.open(request, timeout=seconds or self._seconds)
        return response

    def _body(self, response: HTTPResponse) -> bytes:
        return b"".join(self._budget.lines(response))

    def _refusal(self, response: HTTPResponse) -> Message:
        """The JSON-RPC error in the body. Without one, `ReplyError` is raised."""
        if response.status in RPC_ERROR_STATUSES and "error" in (message := parse_message(self._body(response)) or {}):
            return message
        advice = ". No redirect is followed, so give its final address" if response.status in (307, 308) else ""
        raise ReplyError(f"replied with HTTP {response.status}{advice}")

    def _events(self, response: HTTPResponse) -> Iterator[bytes]:
        """Each event's data. A server that gives its events ids may end the stream early, and is asked for the rest."""
        last_id, retry_seconds = b"", RETRY_SECONDS
        while True:
            data: list[bytes] = []
            with response:
                for line in (line for lines in self._budget.lines(response) for line in lines.splitlines()):
                    name, _, value = line.partition(b":")
                    if not line:
                        yield b"\n".join(data)
                        data = []
                    elif name == b"data":
                        data.append(value)
                    elif name == b"id":
                        last_id = value.strip()
                    elif name == b"retry" and value.strip().isdigit():
                        retry_seconds = min(float(value) / 1000, self._seconds)
            if not last_id:
                raise ReplyError("ended its reply before it listed its tools")
            time.sleep(retry_seconds)
            response = self._open("GET", {"Last-Event-ID": last_id.decode("latin-1")}, None)
            if response.status >= 300:
                response.close()
                raise ReplyError(f"replied with HTTP {response.status}")


@contextmanager
def _explained() -> Iterator[None]:
    """Raise a network error as `ListingError`. Most of http.client's messages quote an address, header or reply."""
    try:
        yield
    except OSError as error:
        match cause := error.reason if isinstance(error, URLError) else error:
            case TimeoutError():
                raise cause from None
            case ConnectionRefusedError():
                raise ListingError("could not be reached: All connection attempts failed") from None
        raise ListingError("could not be reached", getattr(cause, "strerror", None) or cause) from None
    except (InvalidURL, ValueError, OverflowError):
        raise ListingError("could not be reached: its address or a header is not valid") from None
    except IncompleteRead:
        raise StoppedError from None
    except HTTPException:
        raise ListingError("sent a reply that is not HTTP") from None
