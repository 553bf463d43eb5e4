"""Writing to a team's hash chain, and checking it."""

import hashlib
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import rfc8785
from django.db import transaction

from ledger.models import GENESIS, Entry, Head

SYSTEM = "Readygate"  # the actor of what nobody did by hand


def body(entry: Entry) -> dict[str, Any]:
    """All that an entry's hash covers."""
    names = ("team_id", "sequence", "actor", "action", "subject", "summary", "data", "previous")
    return {name: getattr(entry, name) for name in names} | {"at": entry.at.astimezone(UTC).isoformat()}


def digest(entry: Entry) -> str:
    return hashlib.sha256(rfc8785.dumps(body(entry))).hexdigest()


@transaction.atomic(savepoint=False)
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


@dataclass(frozen=True)
class ChainCheck:
    entries: int  # how many hold, from the first
    hash: str  # that of the last which holds
    fault: str = ""  # the first thing wrong, as a sentence

    @property
    def intact(self) -> bool:
        return not self.fault


def _matches_its_hash(entry: Entry) -> bool:
    try:
        return entry.at is not None and digest(entry) == entry.hash  # SQLite reads a mangled time as None
    except rfc8785.CanonicalizationError:
        return False


def verify(team_id: int) -> ChainCheck:
    """Recompute a team's chain, in constant memory and without holding up writers."""
    entries = Entry.objects.filter(team_id=team_id).order_by("sequence")
    # In this order, an entry appended meanwhile can only put the head ahead of `newest`.
    newest = entries.values_list("sequence", flat=True).last() or 0
    head = Head.objects.filter(team_id=team_id).first() or Head()
    sound, previous = 0, GENESIS
    for entry in entries.filter(sequence__lte=head.sequence).iterator():
        if entry.sequence != sound + 1:
            break
        if not _matches_its_hash(entry):
            return ChainCheck(sound, previous, f"Entry {entry.sequence} was changed or moved after it was written.")
        if entry.previous != previous:
            return ChainCheck(sound, previous, f"Entry {entry.sequence} does not follow from the one before it.")
        sound, previous = entry.sequence, entry.hash
    if sound < head.sequence:
        return ChainCheck(sound, previous, f"Entry {sound + 1} is missing.")
    if newest > sound:
        return ChainCheck(sound, previous, f"The chain ends at entry {sound}, but there are entries after it.")
    if previous != head.hash:
        return ChainCheck(sound, previous, f"Entry {sound} is not the one that the chain ended with.")
    return ChainCheck(sound, previous)
