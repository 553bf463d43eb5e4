"""One-time links. Only their hashes are stored, so a copy of the database opens none of them."""

import hashlib
import secrets

from django.conf import settings
from django.urls import reverse

from fieldkit.errors import UserError


class DeadLinkError(UserError):
    """The link is used, expired, revoked or was never made. The message says how to get another."""


def new_token() -> str:
    return secrets.token_urlsafe(32)


def hashed(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def address(route: str, token: str) -> str:
    """Built on the configured address, since a request's Host header is the sender's to choose."""
    return f"{settings.BASE_URL}{reverse(route, kwargs={'token': token})}"
