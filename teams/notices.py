from collections.abc import Iterable
from datetime import datetime

from django.db.models import QuerySet

from teams.models import Notice


def notify(member_ids: Iterable[int], text: str, path: str) -> None:
    """Put a notice in each member's inbox. Call it inside the transaction that made the news."""
    Notice.objects.bulk_create(Notice(member_id=pk, text=text, path=path) for pk in sorted(set(member_ids)))


def mark_read(notices: QuerySet[Notice], now: datetime) -> None:
    notices.filter(read_at=None).update(read_at=now)
