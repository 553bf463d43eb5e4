"""Turning news into notices and messages. News with a shared cause is merged into one for each recipient."""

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
from outbox.events import Event, summarise_events
from outbox.models import MAX_SUBJECTS, Channel, ChannelKind, Message
from teams.models import Matter, Notice
from teams.notices import Roster, matter_key, notified

MERGE_WINDOW = timedelta(seconds=10)  # a message with a shared cause is sent this long after its last merge

MessageKey = tuple[int | None, int | None, str]  # a message's `member_id`, `channel_id` and `change`


@dataclass(frozen=True)
class SharedCause:
    """The cause of several pieces of news. Those with the same `why` are merged into one message."""

    why: str  # a sentence, shown after their count
    path: str = ""  # the page that shows them together, if there is one


@dataclass(frozen=True)
class News:
    """An event to announce."""

    team_id: int
    event: Event
    text: str
    path: str
    told: Collection[int]  # the ids of the members to notify
    subject: Mapping[str, str | int | None] | None = None  # its `title`, and any facts for webhooks
    change: SharedCause | None = None  # only for an event in `events.GROUPED`, and with a subject
    owner_id: int | None = None  # also notified, or others in their place: see `Roster.minders`
    channel_text: str = ""  # replaces `text` in channels, if that addresses one person
    about: str = ""  # the page of its assessment or source, if that is not `path`: see `outbox.settling`


def lock_outbox(team_id: int) -> None:
    """Lock a team's outbox for this transaction. It shares the ledger's lock, so that the two cannot deadlock."""
    Head.objects.select_for_update().get_or_create(team_id=team_id)


@transaction.atomic(savepoint=False)
def announce_news(now: datetime, *news: News) -> None:
    """Create notices, and queue messages for mail and the team's channels.

    It takes the ledger's lock, so call it near the end of the transaction that makes the change.
    """
    for team_id in sorted({item.team_id for item in news}):
        lock_outbox(team_id)
        addressed = _build_messages(team_id, [item for item in news if item.team_id == team_id], now)
        _save(list({message.uid: message for message, _ in addressed}.values()))
        Matter.objects.bulk_create(
            Matter(notice_id=message.notice_id, key=matter_key(item.event, item.about or item.path))
            for message, item in addressed
            if message.notice_id
        )


def _build_messages(team_id: int, news: list[News], now: datetime) -> list[tuple[Message, News]]:
    """Each piece of news with each message that carries it."""
    roster = Roster(team_id)
    channels = dict(Channel.objects.filter(team=team_id).values_list("pk", "kind"))
    addressed = [(key, item) for item in news for key in _message_keys(item, roster, channels)]
    in_team = Q(member__in=roster.everyone) | Q(channel__in=channels)
    unsent = Message.objects.filter(in_team, change__in={change for (_, _, change), _ in addressed if change})
    mergeable = {(row.member_id, row.channel_id, row.change): row for row in unsent.select_for_update().order_by("pk")}
    carried = []
    for key, item in addressed:
        message = mergeable.get(key)
        if message is None or not item.change or _is_repeat(message, item):
            member_id, channel_id, change = key
            text = item.channel_text if channel_id and item.channel_text else item.text
            message = mergeable[key] = Message(
                member_id=member_id, channel_id=channel_id, change=change, event=item.event, text=text, at=now
            )
        _merge(message, item)
        carried.append((message, item))
    return carried


def _message_keys(news: News, roster: Roster, channels: dict[int, str]) -> Iterator[MessageKey]:
    why = news.change.why if news.change else ""
    told = set(news.told)
    if news.owner_id:
        told |= roster.minders(news.owner_id)
    for member_id in sorted(told & roster.everyone):
        yield member_id, None, why
    for channel_id, kind in channels.items():
        # A webhook's receiver dispatches on the message's type, so different events are never merged for it.
        yield None, channel_id, f"{news.event} {why}" if why and kind == ChannelKind.WEBHOOK else why


def _is_repeat(message: Message, news: News) -> bool:
    """Whether the message already has this event for this subject. A repeat gets a message of its own."""
    return any(subject["path"] == news.path and subject["event"] == news.event for subject in message.subjects)


def _merge(message: Message, news: News) -> None:
    message.counts[news.event] = message.counts.get(news.event, 0) + 1
    if news.subject and len(message.subjects) < MAX_SUBJECTS:
        message.subjects.append({"event": news.event, **news.subject, "path": news.path})
    message.path = news.path
    if change := news.change:
        message.change_paths = sorted({*message.change_paths, change.path} - {""})[:2]
        if message.count > 1:
            sentence, listing = summarise_events(message.counts)
            message.text = f"{sentence} {change.why}"
            message.path = message.change_paths[0] if len(message.change_paths) == 1 else listing


def _save(messages: list[Message]) -> None:
    notices = []
    for message in messages:
        if message.change:
            # Not the caller's `now`, which in a long sweep is already well in the past.
            message.due_at = timezone.now() + MERGE_WINDOW
        if message.notice_id:
            Notice.objects.filter(pk=message.notice_id).update(text=message.text, path=message.path, read_at=None)
        elif message.member_id:
            message.notice = Notice(member_id=message.member_id, text=message.text, path=message.path)
            notices.append(message.notice)
    Notice.objects.bulk_create(notices)
    for message in messages:
        if not message.notice_id and message.notice:
            message.notice_id = message.notice.pk  # which the notice did not have when it was assigned
        if message.pk:
            message.save(update_fields=["text", "path", "subjects", "counts", "change_paths", "due_at", "notice"])
    # Without a mail server, a member's message is only needed for merging later news into its notice.
    needed = [message for message in messages if message.channel_id or message.change or settings.SENDS_MAIL]
    Message.objects.bulk_create([message for message in needed if not message.pk])


@receiver(notified)
def queue_mail(notices: list[Notice], **details: Any) -> None:
    if settings.SENDS_MAIL:
        Message.objects.bulk_create(
            Message(member_id=notice.member_id, text=notice.text, path=notice.path) for notice in notices
        )
