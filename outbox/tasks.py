from celery import shared_task
from django.utils import timezone

from outbox import delivery

WAITS_SECONDS = 60  # for a worker; later rounds queue the destination again


def send_due() -> None:
    """Queue a task for each destination, so that a dead one holds up no other."""
    now = timezone.now()
    for channel_id in delivery.destinations(now):
        deliver.apply_async((channel_id,), expires=WAITS_SECONDS)
    delivery.forget(now)


@shared_task
def deliver(channel_id: int | None) -> None:
    delivery.deliver(channel_id, timezone.now())
