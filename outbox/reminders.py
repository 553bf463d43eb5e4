"""Reminders: one notice and mail for each member, covering everything that waits for them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q

from fieldkit.wording import listed
from outbox.events import Event
from outbox.models import MAX_SUBJECTS, Message, Recipient
from teams.models import Matter, Notice
from teams.notices import matter_key

REMIND_EVERY = timedelta(days=3)


@dataclass(frozen=True)
class Topic:
    """A kind of thing to remind of, with the words that follow its count."""

    one: str  # "decision is still re-opened"
    several: str
    path: str  # the page that lists them
    event: Event  # the news that it repeats


@dataclass(frozen=True)
class Reminder:
    topic: Topic
    text: str
    path: str
    told: Collection[int]  # the ids of the members to remind
    about: str = ""  # as in `News`


def remind(matters: Iterable[Reminder], now: datetime) -> None:
    """Remind each member who was not reminded within `REMIND_EVERY`. Pass the most important matters first."""
    recently_reminded = set(Recipient.objects.filter(reminded_at__gt=now - REMIND_EVERY).values_list("pk", flat=True))
    by_member = defaultdict(list)
    for matter in matters:
        for member_id in set(matter.told) - recently_reminded:
            by_member[member_id].append(matter)
    for member_id, theirs in by_member.items():
        _remind(member_id, theirs, now)


@transaction.atomic
def _remind(member_id: int, matters: list[Reminder], now: datetime) -> None:
    Recipient.objects.get_or_create(member_id=member_id)
    due = Recipient.objects.filter(Q(reminded_at=None) | Q(reminded_at__lte=now - REMIND_EVERY), pk=member_id)
    if not due.update(reminded_at=now):
        return  # another worker got there first
    first = matters[0]
    text, path = first.text, first.path
    if len(matters) > 1:
        counts = Counter(matter.topic for matter in matters)
        parts = [f"{count:,} {topic.one if count == 1 else topic.several}" for topic, count in counts.items()]
        text, path = f"{listed(parts)}.", first.topic.path
    notice = Notice.objects.create(member_id=member_id, text=f"Reminder: {text}", path=path)
    keys = [matter_key(matter.topic.event, matter.about or matter.path) for matter in matters]
    Matter.objects.bulk_create(Matter(notice=notice, key=key) for key in keys)
    subjects = [{"title": matter.text, "path": matter.path} for matter in matters[:MAX_SUBJECTS]]
    total = {"reminder": len(matters)}
    Message.objects.create(member_id=member_id, text=notice.text, path=path, subjects=subjects, counts=total, at=now)
