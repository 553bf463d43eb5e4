"""Emptying the outbox, one destination at a time: a channel, by its id, or the mail server, which is None.

A message is sent at least once. It is claimed in the database, sent outside any transaction, and then deleted.
"""

import time
from collections import defaultdict
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.urls import reverse

from outbox import channels, mail
from outbox.announcements import lock
from outbox.errors import DeliveryError, Outage
from outbox.models import Channel, Message
from teams.access import require
from teams.models import Member, Notice, Role
from teams.notices import Roster, notify

# After each failed attempt: some two days in all.
WAITS = [timedelta(minutes=minutes) for minutes in (1, 2, 5, 15, 30, 60, 120, 240, 480, 720, 1440)]
ATTEMPTS_BEFORE_TELLING = 3
CLAIM = timedelta(minutes=5)  # longer than a turn and its last attempt; then the worker is taken for dead
TURN_SECONDS = 20  # then the destination goes to the back of the queue
KEPT = timedelta(days=30)  # a message that was given up


def _due(now: datetime) -> QuerySet[Message]:
    return Message.objects.filter(Q(claimed_until=None) | Q(claimed_until__lte=now), due_at__lte=now)


def destinations(now: datetime) -> set[int | None]:
    """Those that have something due."""
    return set(_due(now).values_list("channel", flat=True).distinct())


def deliver(channel_id: int | None, now: datetime) -> None:
    """Send what is due at one destination, oldest first. Any number of workers may do so at once."""
    due, stop_at = _due(now).filter(channel=channel_id), time.monotonic() + TURN_SECONDS
    for pk in list(due.order_by("pk").values_list("pk", flat=True)):
        if time.monotonic() > stop_at:
            return
        row = Message.objects.filter(pk=pk)
        if not due.filter(pk=pk).update(claimed_until=now + CLAIM, change=""):
            continue
        try:
            for message in row.select_related("member__user", "member__team", "channel__team"):  # or none, if removed
                _send(message, now)
        except Outage as error:
            # The rest would each wait as long to fail in the same way.
            _note_failure(row | due, str(error), now)
            return
        except DeliveryError as error:
            _note_failure(row, str(error), now)
        else:
            row.delete()


def _send(message: Message, now: datetime) -> None:
    if message.channel:
        channels.post(message, message.channel, now)
    elif message.member:
        mail.send(message, message.member)


def _note_failure(messages: QuerySet[Message], cause: str, now: datetime) -> None:
    cause, by_team = cause.replace("\0", ""), defaultdict(list)
    for pk, member_team, channel_team in messages.values_list("pk", "member__team", "channel__team"):
        by_team[member_team or channel_team].append(pk)
    for team_id, ids in by_team.items():
        with transaction.atomic():
            lock(team_id)
            failed = messages.filter(pk__in=ids)
            rows = list(failed.select_for_update().order_by("pk").values_list("pk", "attempts"))
            for attempts in {attempts for _, attempts in rows}:
                Message.objects.filter(pk__in=[pk for pk, made in rows if made == attempts]).update(
                    attempts=F("attempts") + 1,
                    due_at=now + WAITS[attempts] if attempts < len(WAITS) else None,
                    failure=cause,
                    failed_at=now,
                    claimed_until=None,
                    change="",
                )
            _report(team_id, [pk for pk, made in rows if made + 1 == ATTEMPTS_BEFORE_TELLING], cause)


def _report(team_id: int, message_ids: list[int], cause: str) -> None:
    """Tell the admins, once for each outage."""
    if not message_ids:
        return
    channel = Channel.objects.filter(messages=message_ids[0]).first()
    if not failing(team_id).filter(channel=channel, reported=True).exclude(due_at=None).exists():
        admins, path = Roster(team_id).admins, reverse("outbox:settings")
        if channel:
            notify(admins, f"Messages to the channel “{channel.name}” are failing. {cause}", path)
        else:  # to the inbox alone: by mail it would arrive once it was no longer true
            Notice.objects.bulk_create(
                Notice(member_id=pk, text=f"Mail is failing. {cause}", path=path) for pk in admins
            )
    Message.objects.filter(pk__in=message_ids).update(reported=True)


def failing(team_id: int) -> QuerySet[Message]:
    return Message.objects.filter(Q(member__team=team_id) | Q(channel__team=team_id)).exclude(failed_at=None)


def retry(admin: Member, now: datetime) -> int:
    """Make all of the team's failed messages due now, even those given up. Returns how many."""
    require(admin, Role.ADMIN)
    with transaction.atomic():
        lock(admin.team_id)
        return failing(admin.team_id).update(due_at=now)


def forget(now: datetime) -> None:
    """Drop the messages that were given up long ago."""
    if (old := Message.objects.filter(due_at=None, failed_at__lte=now - KEPT)).exists():
        old.delete()
