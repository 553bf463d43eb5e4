"""Refusing a write to something that changed after the page was drawn.

A form sends back the etag of what it showed, as `seen`. The write compares that under the assessment's lock.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from django.db.models import Q
from pydantic_core import to_json

from assessments.models import Assessment
from assessments.services.locks import system_locked_by
from fieldkit.errors import UserError
from ledger.models import Entry
from teams.models import Member, Role


class ConflictError(UserError):
    """Someone else changed the same thing first, and the person may choose to replace it."""

    def __init__(self, theirs: str, by: int | None, etag: str, *, who: str = "Someone") -> None:
        member = Member.objects.select_related("user").filter(pk=by).first() if by else None
        self.who = member.name if member else who
        self.theirs = theirs  # the value now, in words
        self.etag = etag  # send this to overwrite it
        super().__init__(f"{self.who} changed this while you were editing, to: {theirs or '(nothing)'}")


def etag(value: object) -> str:
    """A short hash of a value as a page showed it. The form sends it back, so that a stale edit can be refused."""
    return hashlib.sha256(to_json(value)).hexdigest()[:16]


@dataclass(frozen=True)
class Shown:
    """The part of an assessment that a form shows, and that its write would replace or rely on."""

    name: str  # starts a sentence
    etag: str  # empty if there is nothing there
    logged: Q = field(default_factory=Q)  # the ledger entries that record a change to it
    words: str = ""  # its value, for someone who is asked whether to replace it


@contextmanager
def as_seen(
    member: Member,
    assessment_id: int,
    seen: str,
    part: Callable[[Assessment], Shown | None],
    *,
    replaceable: bool = False,
) -> Iterator[None]:
    """Run a write under the lock, if the part's etag is still `seen`. A part of None means that nothing is at stake.

    The refusal of a `replaceable` part offers to overwrite it. The write itself checks the member's role.
    """
    # The whole system, since some writes lock that, and locks are taken in order.
    with system_locked_by(member, assessment_id, *Role) as (assessment, _):
        shown = part(assessment)
        if shown and seen != shown.etag:
            if replaceable:
                entry = last_entry(assessment, shown.logged)
                raise ConflictError(shown.words, None, shown.etag, who=entry.actor_name if entry else "Someone")
            change = last_change(assessment, shown.logged)
            raise UserError(f"{shown.name} changed since you opened the page, so look again first. {change}")
        yield


def last_entry(assessment: Assessment, *conditions: Q) -> Entry | None:
    entries = Entry.objects.filter(*conditions, team_id=assessment.team_id, subject=assessment.subject)
    return entries.order_by("-sequence").first()


def last_change(assessment: Assessment, *conditions: Q) -> str:
    """A sentence for a refusal, on who last did what."""
    entry = last_entry(assessment, *conditions)
    return f"The last change was by {entry.actor_name}: {entry.summary.removesuffix('.')}." if entry else ""
