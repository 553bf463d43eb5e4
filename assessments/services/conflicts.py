"""Refusing an edit of something that changed after the page was drawn."""

import hashlib

from pydantic_core import to_json

from fieldkit.errors import UserError
from teams.models import Member


class ConflictError(UserError):
    """Someone else changed the same thing first."""

    def __init__(self, theirs: str, by: int | None, etag: str) -> None:
        member = Member.objects.select_related("user").filter(pk=by).first() if by else None
        self.who, self.theirs, self.etag = member.name if member else "Someone", theirs, etag
        super().__init__(f"{self.who} changed this while you were editing, to: {theirs or '(nothing)'}")


def etag(value: object) -> str:
    """Stands for a value as someone saw it. An edit sends it back, so that a stale one cannot win unseen."""
    return hashlib.sha256(to_json(value)).hexdigest()[:16]
