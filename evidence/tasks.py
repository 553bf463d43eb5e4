from celery import shared_task
from django.utils import timezone

from evidence import pending_uploads


@shared_task
def read_waiting() -> None:
    pending_uploads.clear_leftovers()
    pending_uploads.read_waiting(timezone.now)
