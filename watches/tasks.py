"""Queueing checks. `Source.queued_at` is the claim, so a repeated task does nothing and a lost one is sent again."""

from datetime import datetime, timedelta

from celery import shared_task
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from watches.checking import check
from watches.models import Source

LOST_AFTER = timedelta(minutes=2)  # longer than a check's two fetches can take
BATCH = 500


@shared_task
def check_due() -> None:
    now = timezone.now()
    unclaimed = Q(queued_at=None) | Q(queued_at__lt=now - LOST_AFTER)
    due = Source.objects.filter(unclaimed, due_at__lte=now).exclude(url="").order_by("due_at")
    if not due.exists():  # the usual case, which should not wait for SQLite's write lock
        return
    with transaction.atomic():
        source_ids = list(due.select_for_update(skip_locked=True).values_list("pk", flat=True)[:BATCH])
        Source.objects.filter(pk__in=source_ids).update(queued_at=now)
        _send(source_ids)


@shared_task
def check_source(source_id: int) -> None:
    if Source.objects.filter(pk=source_id).exclude(queued_at=None).exists():
        check(source_id, timezone.now())


@transaction.atomic
def check_soon(source: Source, now: datetime) -> None:
    """Have a worker check the source now, unless one is about to."""
    if Source.objects.filter(pk=source.pk, queued_at=None).exclude(url="").update(due_at=now, queued_at=now):
        _send([source.pk])


def _send(source_ids: list[int]) -> None:
    def send() -> None:
        for source_id in source_ids:
            check_source.delay(source_id)

    transaction.on_commit(send, robust=True)
