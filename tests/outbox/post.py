"""What the outbox's tests share: channels on a loopback server, and a round of sending."""

import json
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from outbox import channels, delivery
from outbox.announcements import News, announce_news
from outbox.events import Event


def later(**wait):
    """By default, once a change has gone quiet."""
    return timezone.now() + timedelta(**wait or {"seconds": 30})


def send(now=None):
    now = now or later()
    for destination in delivery.due_destinations(now):
        delivery.deliver(destination, now)


def channel(cast, vendor, kind="webhook", *replies, name=None):
    """Its address is /<name>/s3cret."""
    name = name or kind
    made, made.secret = channels.add(
        cast.admin, kind, name, vendor.serve(f"/{name}/s3cret", *replies or ["ok"]), timezone.now()
    )
    return made


def heard(vendor, name="webhook"):
    return [json.loads(body) for _, path, body in vendor.requests if path == f"/{name}/s3cret"]


def tell(cast, text="Something happened.", told=()):
    announce_news(timezone.now(), News(cast.team.pk, Event.DAMAGED, text, "/ledger/", [member.pk for member in told]))


def address(cast, path):
    return f"{settings.BASE_URL}{path}?in_team={cast.team.pk}"


def inbox(member):
    return list(member.notices.order_by("pk").values_list("text", "path"))
