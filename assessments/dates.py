"""Dates as decisions use them, always in UTC."""

from datetime import UTC, date, datetime, time, timedelta

from fieldkit.wording import day


def end_of_day(day: date) -> datetime:
    """The first moment at which something valid until `day` no longer is."""
    return datetime.combine(day + timedelta(1), time.min, UTC)


def in_utc(moment: datetime) -> str:
    moment = moment.astimezone(UTC)
    return f"{day(moment)} at {moment:%H:%M} UTC"
