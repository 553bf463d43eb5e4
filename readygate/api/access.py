"""Who is calling, whether their token allows it, and how often they have called."""

from collections import Counter
from threading import Lock

from django.http import HttpRequest
from django.utils import timezone
from ninja.security import HttpBearer

from readygate.api.errors import ApiError
from teams import tokens
from teams.models import Member, Scope

REQUESTS_A_MINUTE = 6_000


class Call(HttpRequest):
    """A request that `Bearer` has let in."""

    auth: Member


class Meter:
    """Each token's requests in the present minute. Kept in memory, since a shared count would cost a write a call."""

    def __init__(self) -> None:
        self.lock, self.minute, self.counts = Lock(), 0, Counter[str]()

    def count(self, key: str, minute: int) -> int:
        with self.lock:
            if minute > self.minute:
                self.minute, self.counts = minute, Counter()
            self.counts[key] += 1
            return self.counts[key]


_meter = Meter()


class Bearer(HttpBearer):
    """Lets in a token that has any of `scopes`. It runs before the body is read, and never looks at cookies."""

    def __init__(self, *scopes: Scope) -> None:
        super().__init__()
        self.scopes = scopes

    def authenticate(self, request: HttpRequest, token: str) -> Member:
        now = timezone.now()
        found = tokens.authenticate(token.strip(), now)
        if _meter.count(found.secret_hash, int(now.timestamp()) // 60) > REQUESTS_A_MINUTE:
            detail = f"A token may make {REQUESTS_A_MINUTE:,} requests a minute."
            raise ApiError("too_many", detail, {"Retry-After": str(60 - now.second)})
        tokens.require_scope(found, *self.scopes)
        return found.maker
