"""Refusing an edit of something that changed after the page was drawn."""

import hashlib

from pydantic_core import to_json

from fieldkit.errors import UserError
from teams.models import Member


class ConflictError(UserError):
    """Someone else changed the same thing first."""

    def __init__(self, theirs: str, by: int | None, etag: str) -> None:
        member = Member.objects.select_related("user").filter(pk=by).first() if by else None
        self.who = member.name if member else "Someone"
        self.theirs = theirs  # the value now, in words
        self.etag = etag  # send this to overwrite it
        super().__init__(f"{self.who} changed this while you were editing, to: {theirs or '(nothing)'}")


def etag(value: object) -> str:
    """A short hash of a value as a page showed it. The form sends it back, so that a stale edit can be refused."""
    return hashlib.sha256(to_json(value)).hexdigest()[:16]
