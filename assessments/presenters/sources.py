"""What changed between two versions of a source."""

from watches.changes import SourceDiff, describe
from watches.models import Version


def source_changes(pairs: dict[str, tuple[int, int]]) -> list[tuple[str, SourceDiff]]:
    """Given two version ids for each label, what differs between them."""
    versions = Version.objects.select_related("source").in_bulk([pk for pair in pairs.values() for pk in pair])
    return [(label, describe(versions[before], versions[after])) for label, (before, after) in pairs.items()]
