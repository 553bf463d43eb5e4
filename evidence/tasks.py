from celery import shared_task
from django.utils import timezone

from evidence import arrivals


@shared_task
def read_waiting() -> None:
    arrivals.clear_leftovers()
    arrivals.read_waiting(timezone.now)
