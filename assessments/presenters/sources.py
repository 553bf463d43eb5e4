"""How a pinned source stands, and what changed between two of its versions."""

from dataclasses import dataclass
from datetime import datetime

from assessments.dates import in_reader_zone
from assessments.models import Revision
from assessments.services.causes import PinState, pin_states
from watches.changes import SourceDiff, describe
from watches.models import Version


@dataclass(frozen=True)
class Health:
    label: str
    tone: str  # a CSS class
    warning: str = ""  # why nobody knows what the source says now


def pin_health(pin: PinState, now: datetime) -> Health:
    """It is "Unchanged" only if the last check read it, and found the pinned version."""
    warning = ""
    if pin.outage_since:
        warning = f"It has been unreadable since {in_reader_zone(pin.outage_since)}. {pin.outage_reason}"
    elif pin.is_unread(now):
        warning = f"It has not been read since {in_reader_zone(pin.read_at)}."
    if pin.has_changed:
        return Health("Changed", "bad", warning)
    if warning:
        return Health("Unreadable", "bad" if pin.is_unread(now) else "warn", warning)
    return Health("Unchanged", "good") if pin.url else Health("Not watched", "muted")


def health_by_key(revision: Revision, now: datetime) -> dict[str, Health]:
    """For each of its pins. Empty once it is superseded or revoked."""
    return {pin.key: pin_health(pin, now) for pin in pin_states([revision.pk])[revision.pk]}


def source_changes(pairs: dict[str, tuple[int, int]]) -> list[tuple[str, SourceDiff]]:
    """Given two version ids for each label, what differs between them."""
    versions = Version.objects.select_related("source").in_bulk([pk for pair in pairs.values() for pk in pair])
    return [(label, describe(versions[before], versions[after])) for label, (before, after) in pairs.items()]
