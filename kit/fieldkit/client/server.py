"""Calling a Readygate server. It uses the standard library alone, which is quick to import."""

import json
import os
import re
import threading
import urllib.request
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from http.client import HTTPException
from typing import Any

from fieldkit.errors import UserError
from fieldkit.http_opener import opener_for

MAX_REPLY_BYTES = 16 * 2**20
ADDRESS = re.compile(r"https?://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/[\w./~-]*)?", re.IGNORECASE | re.ASCII)


class NoAnswerError(UserError):
    """The request could not be made, or the reply was not a valid one from Readygate."""

    exit_code = 2


@dataclass(frozen=True)
class Reply:
    status: int
    body: dict[str, Any]

    def unexpected(self) -> NoAnswerError:
        detail = self.body.get("detail")
        message = detail if isinstance(detail, str) else "That is no answer of Readygate's. Check READYGATE_URL."
        return NoAnswerError(f"The server replied with HTTP {self.status}. {message:.1000}")


@dataclass(frozen=True)
class Server:
    url: str
    token: str = field(repr=False)
    timeout: float  # for a whole request, in seconds

    @classmethod
    def from_environment(cls, timeout: float) -> "Server":
        url = os.environ.get("READYGATE_URL", "").strip()
        token = os.environ.get("READYGATE_TOKEN", "").strip()
        # The messages leave out the values, in case the token was put in the wrong variable.
        if not ADDRESS.fullmatch(url):
            raise NoAnswerError("Set READYGATE_URL to the server's address, such as https://readygate.example.com.")
        if not re.fullmatch("[!-~]+", token):
            raise NoAnswerError("Set READYGATE_TOKEN to a token, which you can make under Team, API tokens.")
        return cls(url.rstrip("/"), token, timeout)

    def post_json(self, path: str, document: object) -> Reply:
        return self.call("POST", path, json.dumps(document).encode(), {"Content-Type": "application/json"})

    def call(
        self, method: str, path: str, body: bytes | Iterable[bytes] | None = None, headers: Mapping[str, str] = {}
    ) -> Reply:
        """One request under /api/v1/. A redirect is never followed, so the token goes nowhere else."""
        common_headers = {
            "Authorization": f"Bearer {self.token}",
            "Accept": "application/json",
            "User-Agent": "readygate",
        }
        request = urllib.request.Request(
            f"{self.url}/api/v1/{path}", body, common_headers | dict(headers), method=method
        )
        outcomes: list[tuple[int, bytes] | Exception] = []

        def exchange() -> None:
            try:
                with opener_for(self.url).open(request, timeout=self.timeout) as response:
                    outcomes.append((response.status, response.read(MAX_REPLY_BYTES)))
            except (OSError, HTTPException, ValueError, OverflowError) as error:
                outcomes.append(error)

        # A thread gives one overall deadline: a socket's timeout covers neither DNS nor a reply that trickles in.
        thread = threading.Thread(target=exchange, daemon=True)
        thread.start()
        thread.join(self.timeout)
        match outcomes:
            case [(int(status), bytes(raw))]:
                return self._reply(status, raw)
            case [Exception() as error] if not isinstance(getattr(error, "reason", error), TimeoutError):
                cause = getattr(error, "reason", error)
                raise NoAnswerError(f"Could not reach {self.url}: {getattr(cause, 'strerror', None) or cause!s:.200}.")
        raise NoAnswerError(f"{self.url} did not answer within {self.timeout:g} s.")

    def _reply(self, status: int, raw: bytes) -> Reply:
        if 300 <= status < 400:
            raise NoAnswerError(f"{self.url} redirects (HTTP {status}). Set READYGATE_URL to the final address.")
        try:
            body = json.loads(raw)
        except (ValueError, RecursionError):
            body = None
        return Reply(status, body if isinstance(body, dict) else {})
