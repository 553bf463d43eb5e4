"""One-time links. Only their hashes are stored, so a copy of the database opens none of them."""

import hashlib
import secrets

from django.conf import settings
from django.urls import reverse

from fieldkit.errors import UserError


class DeadLinkError(UserError):
    """The link is used, expired, revoked or was never made. The message says how to get another."""


class RepeatError(UserError):
    """The form would make again a secret that was made after it was drawn, as on a reload."""


def new_token() -> str:
    return secrets.token_urlsafe(32)


def hash_token(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def build_link(route: str, token: str) -> str:
    """An absolute URL. It uses `BASE_URL`, because a request's Host header can be forged."""
    return f"{settings.BASE_URL}{reverse(route, kwargs={'token': token})}"
