from celery import shared_task
from django.utils import timezone

from outbox import delivery

TASK_EXPIRY_SECONDS = 60  # a task that no worker starts in time is dropped, and `send_due` queues another


def send_due() -> None:
    """Queue a task for each destination, so that one that is down does not delay the others."""
    now = timezone.now()
    for channel_id in delivery.due_destinations(now):
        deliver.apply_async((channel_id,), expires=TASK_EXPIRY_SECONDS)
    delivery.delete_abandoned(now)


@shared_task
def deliver(channel_id: int | None) -> None:
    delivery.deliver(channel_id, timezone.now())
