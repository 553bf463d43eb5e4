"""Token authentication, scopes and the rate limit."""

from collections import Counter
from collections.abc import Sequence
from threading import Lock
from typing import Any

from django.http import HttpRequest
from django.utils import timezone
from ninja.security import HttpBearer

from readygate.api.errors import ApiError, Error
from teams import tokens
from teams.models import Member, Scope

MAX_REQUESTS_A_MINUTE = 6_000
ERROR_STATUSES = (400, 401, 403, 404, 409, 413, 422, 429)  # that any operation can give


class ApiRequest(HttpRequest):
    """A request that `Bearer` has authenticated."""

    auth: Member


class RequestCounter:
    """Counts each token's requests in the current minute, per process: a shared count would cost a write each time."""

    def __init__(self) -> None:
        self.lock = Lock()
        self.minute = 0
        self.counts = Counter[str]()

    def count(self, key: str, minute: int) -> int:
        with self.lock:
            if minute > self.minute:
                self.minute = minute
                self.counts.clear()
            self.counts[key] += 1
            return self.counts[key]


_counter = RequestCounter()


class Bearer(HttpBearer):
    """Accepts a token that has any of `scopes`. It runs before the body is read, and never looks at cookies."""

    def __init__(self, *scopes: Scope) -> None:
        super().__init__()
        self.scopes = scopes

    def authenticate(self, request: HttpRequest, token: str) -> Member:
        now = timezone.now()
        api_token = tokens.authenticate(token.strip(), now)
        if _counter.count(api_token.secret_hash, int(now.timestamp()) // 60) > MAX_REQUESTS_A_MINUTE:
            detail = f"A token may make {MAX_REQUESTS_A_MINUTE:,} requests a minute."
            raise ApiError("too_many", detail, {"Retry-After": str(60 - now.second)})
        tokens.require_scope(api_token, *self.scopes)
        return api_token.maker


def operation(scopes: Sequence[Scope], responses: dict[int, Any], *, file_type: str = "") -> dict[str, Any]:
    """The options of an operation that any of `scopes` opens. `file_type` is the media type of a download."""
    extra: dict[str, Any] = {"x-scopes": scopes}
    if file_type:
        extra["responses"] = {200: {"content": {file_type: {}}}}
    return {
        "auth": Bearer(*scopes),
        "response": dict.fromkeys(ERROR_STATUSES, Error) | responses,
        "openapi_extra": extra,
    }
