"""Dates and times. Decisions and stored text use UTC, and pages use the reader's zone."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta

from django.utils import timezone

from fieldkit.wording import day

TIME_IN_UTC = re.compile(r"\b\d\d? [A-Z][a-z]{2} \d{4} at \d\d:\d\d UTC")  # as `in_utc` writes it


def end_of_day(day: date) -> datetime:
    """The first moment at which something valid until `day` no longer is."""
    return datetime.combine(day + timedelta(1), time.min, UTC)


def in_utc(moment: datetime) -> str:
    moment = moment.astimezone(UTC)
    return f"{day(moment)} at {moment:%H:%M} UTC"


def in_reader_zone(moment: datetime) -> str:
    moment = timezone.localtime(moment)
    return f"{day(moment)} at {moment:%H:%M %Z}"


def local_times(text: str) -> str:
    """Stored text, with each time that `in_utc` wrote moved to the reader's zone."""

    def moved(match: re.Match[str]) -> str:
        with suppress(ValueError, OverflowError):  # someone typed a date that does not exist
            return in_reader_zone(datetime.strptime(match[0], "%d %b %Y at %H:%M UTC").replace(tzinfo=UTC))
        return match[0]

    return TIME_IN_UTC.sub(moved, text)
