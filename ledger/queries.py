"""Reading a long ledger a page at a time, newest first. Pages are found by position, never by counting rows."""

from dataclasses import dataclass

from django.db import connection
from django.db.models import QuerySet

from ledger.models import Entry

PAGE_SIZE = 50

# SELECT DISTINCT would read the team's whole index. This hops from one action to the next.
ACTIONS = """
    WITH RECURSIVE found(action) AS (
        SELECT MIN(action) FROM ledger_entry WHERE team_id = %s
        UNION ALL
        SELECT (SELECT MIN(action) FROM ledger_entry WHERE team_id = %s AND action > found.action)
        FROM found WHERE found.action IS NOT NULL
    )
    SELECT action FROM found WHERE action IS NOT NULL
"""


def actions(team_id: int) -> list[str]:
    """Each action that appears in a team's ledger, in order."""
    with connection.cursor() as cursor:
        cursor.execute(ACTIONS, [team_id, team_id])
        return [action for (action,) in cursor.fetchall()]


@dataclass(frozen=True)
class Page:
    entries: list[Entry]
    newer: int | None  # the `after` of the page before this one
    older: int | None  # the `before` of the next


def page(entries: QuerySet[Entry], before: int | None = None, after: int | None = None) -> Page:
    """The entries just before or just after a position, or else the newest."""
    if after:
        rows = list(entries.filter(sequence__gt=after).order_by("sequence")[: PAGE_SIZE + 1])
        if len(rows) > PAGE_SIZE:
            shown = rows[:PAGE_SIZE][::-1]
            return Page(shown, shown[0].sequence, shown[-1].sequence)
    if before:
        entries = entries.filter(sequence__lt=before)
    rows = list(entries.order_by("-sequence")[: PAGE_SIZE + 1])
    shown = rows[:PAGE_SIZE]
    return Page(
        shown,
        newer=shown[0].sequence if before and shown else None,
        older=shown[-1].sequence if len(rows) > PAGE_SIZE else None,
    )
