"""When a source is next checked."""

import random
from datetime import datetime, timedelta

from django.conf import settings

JITTER = 0.1
MAX_BACK_OFF = 4  # intervals: a source that is back must be found well before its 72 hours are up


def interval() -> timedelta:
    return timedelta(seconds=settings.CHECK_EVERY_SECONDS)


def next_check(now: datetime, failures: int = 0) -> datetime:
    """One interval from now, with jitter. Each failed fetch in a row after the first doubles the interval."""
    back_off: int = min(2 ** max(failures - 1, 0), MAX_BACK_OFF)
    return now + interval() * back_off * random.uniform(1 - JITTER, 1 + JITTER)
