"""An assessment's ledger entries, as its pages list them."""

from collections.abc import Iterable
from itertools import groupby

from django.db.models import QuerySet

from assessments.models import Assessment
from ledger.models import Entry


def ledger_entries(assessment: Assessment) -> QuerySet[Entry]:
    entries = Entry.objects.filter(team_id=assessment.team_id, subject=assessment.subject)
    return entries.only("at", "actor", "summary").order_by("-sequence")


def without_repeats(entries: Iterable[Entry]) -> list[Entry]:
    """Collapse consecutive entries that say the same, as autosave makes while someone types."""
    return [next(same) for _, same in groupby(entries, lambda entry: (entry.actor, entry.summary))]
