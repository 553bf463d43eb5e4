"""The Celery tasks that queue and run checks, with one task for each host at a time.

A task claims its sources by setting `Source.queued_at`, so a repeated task does nothing and a lost one is sent again.
"""

from datetime import datetime, timedelta
from functools import partial

from celery import shared_task
from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from watches.models import Source
from watches.polling import Throttle, poll_sources
from watches.schedule import interval

MAX_VISIT_SECONDS = 20  # then the host goes to the back of the queue
LOST_AFTER = timedelta(minutes=3)  # longer than a visit's two rounds of fetches can take
EARLY_FRACTION = 0.25  # of an interval: a source that is this close to due joins a visit to its host


@shared_task
def check_due() -> None:
    now = timezone.now()
    lost_before = now - min(LOST_AFTER, 4 * interval())
    busy = Source.objects.filter(queued_at__gte=lost_before).values("host")
    due = Source.objects.filter(due_at__lte=now, retired=False).exclude(url="").exclude(host__in=busy)
    if hosts := set(due.values_list("host", flat=True)):  # usually none, which should not wait for the write lock
        with transaction.atomic():
            for host in sorted(hosts):
                _claim(host, lost_before, now)


def _claim(host: str, lost_before: datetime, now: datetime) -> None:
    """Claim what is due on a host that nobody is visiting, and the sources that share those addresses."""
    at_host = Source.objects.filter(host=host, retired=False)
    claims = at_host.select_for_update(no_key=True).order_by("pk").values_list("queued_at", flat=True)
    if any(claim and claim >= lost_before for claim in claims):
        return
    allowed = at_host.filter(Q(not_before=None) | Q(not_before__lte=now))
    wanted = allowed.filter(Q(due_at__lte=now) | Q(due_at__lte=now + EARLY_FRACTION * interval(), failures=0))
    addresses = set(wanted.values_list("team", "url"))
    source_ids = [pk for pk, team, url in allowed.values_list("pk", "team", "url") if (team, url) in addresses]
    if Source.objects.filter(pk__in=source_ids).update(queued_at=now):
        transaction.on_commit(partial(visit_host.delay, host, now.isoformat()), robust=True)


@shared_task
def visit_host(host: str, claim: str) -> None:
    claimed = Source.objects.filter(host=host, queued_at=datetime.fromisoformat(claim))
    throttle = Throttle(settings.FETCH_GAP_SECONDS, settings.CONFIRM_AFTER_SECONDS, MAX_VISIT_SECONDS)
    poll_sources(claimed, timezone.now(), throttle=throttle)
    claimed.update(queued_at=None)
    if Source.objects.filter(host=host, retired=False, due_at__lte=timezone.now()).exists():
        check_due.delay()


def check_soon(source: Source, now: datetime) -> None:
    """Queue a full fetch of the source, unless its server's Retry-After has still to pass."""
    allowed = Q(not_before=None) | Q(not_before__lte=now)
    if Source.objects.filter(allowed, pk=source.pk, retired=False).exclude(url="").update(due_at=now, reread_at=now):
        transaction.on_commit(check_due.delay, robust=True)
