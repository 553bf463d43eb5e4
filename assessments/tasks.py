from typing import Any

from celery import shared_task
from django.db import transaction
from django.dispatch import receiver
from django.utils import timezone

from assessments import reopening
from watches.signals import version_recorded


@shared_task
def sweep() -> None:
    reopening.sweep(timezone.now())


@receiver(version_recorded)
def sweep_soon(**details: Any) -> None:
    transaction.on_commit(lambda: sweep.delay(), robust=True)
