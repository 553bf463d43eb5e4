"""Writing news to inboxes and the outbox, so that one change makes one message for each who hears of it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.dispatch import receiver
from django.utils import timezone

from ledger.models import Head
from outbox.events import Event, summed_up
from outbox.models import LISTED, Channel, Kind, Message
from teams.models import Notice
from teams.notices import Roster, notified

QUIET = timedelta(seconds=10)  # a message about a change waits until the change has added nothing for this long

Place = tuple[int | None, int | None, str]  # a message's member, channel and change


@dataclass(frozen=True)
class SharedCause:
    """What several pieces of news can have in common. Those with the same `why` make one message."""

    why: str  # a sentence, to follow their count
    path: str = ""  # the page that shows them together, if there is one


@dataclass(frozen=True)
class News:
    team_id: int
    event: Event
    text: str
    path: str
    told: Collection[int]  # members
    subject: Mapping[str, str | int] | None = None  # its `title`, and any facts for webhooks
    change: SharedCause | None = None  # only for an event in `events.SEVERAL`, and with a subject
    owner_id: int | None = None  # must act on it; once they are no longer a lead, others are told in their place
    channel_text: str = ""  # if `text` speaks to one person


def lock(team_id: int) -> None:
    """Take turns at a team's outbox. The lock is its ledger's, which news needs anyway, so the two cannot deadlock."""
    Head.objects.select_for_update().get_or_create(team_id=team_id)


@transaction.atomic(savepoint=False)
def announce(now: datetime, *news: News) -> None:
    """Tell members and their team's channels. Call it inside the transaction that made the news, near its end."""
    by_team = defaultdict(list)
    for item in news:
        by_team[item.team_id].append(item)
    for team_id in sorted(by_team):
        lock(team_id)
        _save(_gather(team_id, by_team[team_id], now))


def _gather(team_id: int, news: list[News], now: datetime) -> list[Message]:
    roster, channels = Roster(team_id), dict(Channel.objects.filter(team=team_id).values_list("pk", "kind"))
    addressed = [(place, item) for item in news for place in _places(item, roster, channels)]
    ours = Q(member__in=roster.everyone) | Q(channel__in=channels)
    unsent = Message.objects.filter(ours, change__in={change for (_, _, change), _ in addressed if change})
    growing = {(one.member_id, one.channel_id, one.change): one for one in unsent.select_for_update().order_by("pk")}
    touched = {}
    for place, item in addressed:
        message = growing.get(place)
        if message is None or not item.change or _has_told(message, item):
            member_id, channel_id, change = place
            text = (channel_id and item.channel_text) or item.text
            message = growing[place] = Message(
                member_id=member_id, channel_id=channel_id, change=change, event=item.event, text=text, at=now
            )
        _add(message, item)
        touched[message.uid] = message
    return list(touched.values())


def _places(news: News, roster: Roster, channels: dict[int, str]) -> Iterator[Place]:
    why = news.change.why if news.change else ""
    told = {*news.told, *(roster.minders(news.owner_id) if news.owner_id else ())}
    for member_id in sorted(told & roster.everyone):
        yield member_id, None, why
    for channel_id, kind in channels.items():
        # A program chooses by the message's type, so each type keeps a message of its own.
        yield None, channel_id, f"{news.event} {why}" if why and kind == Kind.WEBHOOK else why


def _has_told(message: Message, news: News) -> bool:
    """The same thing happening again, as when a revision is withdrawn and submitted anew, is news of its own."""
    return any(one["path"] == news.path and one["event"] == news.event for one in message.subjects)


def _add(message: Message, news: News) -> None:
    message.counts[news.event] = message.counts.get(news.event, 0) + 1
    if news.subject and len(message.subjects) < LISTED:
        message.subjects.append({"event": news.event, **news.subject, "path": news.path})
    message.path = news.path
    if change := news.change:
        message.change_paths = sorted({*message.change_paths, change.path} - {""})[:2]
        if message.count > 1:
            sentence, listing = summed_up(message.counts)
            message.text = f"{sentence} {change.why}"
            message.path = message.change_paths[0] if len(message.change_paths) == 1 else listing


def _save(messages: list[Message]) -> None:
    notices = []
    for message in messages:
        if message.change:
            # By the clock: a long sweep passes the time at which it began.
            message.due_at = timezone.now() + QUIET
        if message.notice_id:
            Notice.objects.filter(pk=message.notice_id).update(text=message.text, path=message.path, read_at=None)
        elif message.member_id:
            message.notice = Notice(member_id=message.member_id, text=message.text, path=message.path)
            notices.append(message.notice)
    Notice.objects.bulk_create(notices)
    for message in messages:
        if message.pk:
            message.save(update_fields=["text", "path", "subjects", "counts", "change_paths", "due_at", "notice"])
    new = [one for one in messages if not one.pk and (one.channel_id or one.change or settings.SENDS_MAIL)]
    Message.objects.bulk_create(new)


@receiver(notified)
def mail_too(notices: list[Notice], **details: Any) -> None:
    if settings.SENDS_MAIL:
        Message.objects.bulk_create(Message(member_id=one.member_id, text=one.text, path=one.path) for one in notices)
