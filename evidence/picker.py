"""The signed URL of the list from which a lead picks evidence to reuse."""

from typing import NamedTuple

from django.core import signing
from django.urls import reverse
from django.utils.http import urlencode

SALT = "evidence.picking"


class Target(NamedTuple):
    action: str  # where the choice is posted
    kind: str  # the only kind of evidence to offer, if any


def picker_url(target: Target) -> str:
    # Signed, or a crafted link could aim the list's buttons, CSRF token and all, at any other form.
    return f"{reverse('evidence-pick')}?{urlencode({'for': signing.Signer(salt=SALT).sign_object(target)})}"


def parse_target(token: str) -> Target | None:
    try:
        return Target(*signing.Signer(salt=SALT).unsign_object(token))
    except signing.BadSignature:
        return None
