"""Writing to a team's hash chain, and checking it."""

import hashlib
from datetime import UTC, datetime
from typing import Any

import rfc8785

from ledger.models import Entry, Head

SYSTEM = "Readygate"  # the actor of what nobody did by hand


def body(entry: Entry) -> dict[str, Any]:
    """All that an entry's hash covers."""
    names = ("team_id", "sequence", "actor", "action", "subject", "summary", "data", "previous")
    return {name: getattr(entry, name) for name in names} | {"at": entry.at.astimezone(UTC).isoformat()}


def digest(entry: Entry) -> str:
    return hashlib.sha256(rfc8785.dumps(body(entry))).hexdigest()


def append(
    team_id: int, actor: str, action: str, subject: str, summary: str, now: datetime, **data: str | int | bool | None
) -> Entry:
    """Add an entry. Call it last in the transaction that makes the change, so that both stand or neither."""
    head, _ = Head.objects.select_for_update().get_or_create(team_id=team_id)
    entry = Entry(
        team_id=team_id,
        sequence=head.sequence + 1,
        at=now,
        actor=actor,
        action=action,
        subject=subject,
        summary=summary,
        data=data,
        previous=head.hash,
    )
    entry.hash = digest(entry)
    entry.save()
    Head.objects.filter(team_id=team_id).update(sequence=entry.sequence, hash=entry.hash)
    return entry
