"""A team's channels: adding and removing them, and posting to one through the guarded client."""

import hmac
import json
import re
import secrets
import time
from base64 import b64decode, b64encode
from datetime import datetime

import httpx2
from django.db import transaction

from boundary import http, vault
from boundary.connections import Guard, UnreachableError
from fieldkit.errors import UserError
from ledger.chain import append
from outbox import payloads
from outbox.announcements import lock
from outbox.errors import DeliveryError, Outage
from outbox.events import Event
from outbox.models import Channel, Kind, Message
from teams.access import require
from teams.models import Member, Role

MAX_A_TEAM = 20
SECONDS = 10
MAX_ANSWER = 2**20
SECRET_PREFIX = "whsec_"


def add(admin: Member, kind: str, name: str, address: str, now: datetime) -> tuple[Channel, str]:
    """Also returns a webhook's signing secret, which cannot be shown again. Call it outside any transaction."""
    require(admin, Role.ADMIN)
    host = _permitted_host(address)
    secret = SECRET_PREFIX + b64encode(secrets.token_bytes(32)).decode() if kind == Kind.WEBHOOK else ""
    with transaction.atomic():
        lock(admin.team_id)
        others = Channel.objects.filter(team=admin.team_id)
        if others.count() >= MAX_A_TEAM:
            raise UserError(f"The team has {MAX_A_TEAM} channels, the most that one may. Remove one first.")
        if others.filter(name=name).exists():
            raise UserError(f"The team already has a channel named “{name}”.")
        channel = Channel.objects.create(team_id=admin.team_id, kind=kind, name=name, host=host)
        channel.encrypted_address = vault.encrypt(address, _purpose(channel, "address"))
        channel.encrypted_secret = secret and vault.encrypt(secret, _purpose(channel, "secret"))
        channel.save()
        _record(channel, admin, "added", now)
    return channel, secret


def _permitted_host(address: str) -> str:
    """An early word on what the guard would say. It judges again at each connection."""
    try:
        url = httpx2.URL(address)
        if url.scheme not in ("http", "https") or not url.host or not 0 < (url.port or 1) < 2**16:
            raise UserError("Give the whole address, which starts with https://.")
        if url.userinfo:
            raise UserError("An address cannot hold a user name or password.")
        port = url.port or (443 if url.scheme == "https" else 80)
        is_public = Guard(deadline=time.monotonic() + SECONDS).is_public(url.raw_host.decode(), port)
    except (httpx2.InvalidURL, UnicodeError):
        raise UserError("This is not a valid address. Check that it was copied whole.") from None
    except UnreachableError as error:
        raise UserError(str(error)) from None
    except TimeoutError:
        raise UserError("The address's host could not be looked up in time. Try again.") from None
    if is_public and url.scheme == "http":
        raise UserError("Messages are not sent over the internet in the clear. Use an https:// address.")
    return url.netloc.decode()


@transaction.atomic
def remove(admin: Member, channel: Channel, now: datetime) -> None:
    """Its unsent messages go with it."""
    require(admin, Role.ADMIN)
    lock(channel.team_id)
    if Channel.objects.filter(pk=channel.pk, team=admin.team_id).delete()[0]:
        _record(channel, admin, "removed", now)


def try_out(admin: Member, channel: Channel, now: datetime) -> None:
    """Send a test message at once, or raise `DeliveryError`. It is not tried again."""
    require(admin, Role.ADMIN)
    text = f"{admin.name} is testing this channel. It will hear of {admin.team.name}'s decisions."
    post(Message(event=Event.TEST, counts={Event.TEST: 1}, text=text, path="/", at=now), channel, now)


def post(message: Message, channel: Channel, now: datetime) -> None:
    body = json.dumps(payloads.BY_KIND[channel.kind](message, channel), ensure_ascii=False).encode()
    headers = {"Content-Type": "application/json"}
    try:
        address = vault.decrypt(channel.encrypted_address, _purpose(channel, "address"))
        if channel.encrypted_secret:
            headers |= _signed(message, body, vault.decrypt(channel.encrypted_secret, _purpose(channel, "secret")))
    except vault.DecryptionError:
        raise Outage("Its address was stored under another encryption key. Remove it and add it again.") from None
    try:
        with http.Session() as session:
            # As credentials, so that the client will not send them over the internet in the clear.
            answer = session.request(
                "POST", address, max_bytes=MAX_ANSWER, seconds=SECONDS, credentials=headers, body=body
            )
    except http.RequestError as error:
        # A broken server can echo the request's first line, which the error then quotes.
        raise Outage(str(error).replace(f" {httpx2.URL(address).raw_path.decode()} ", " … ")) from None
    if not 200 <= answer.status < 300:
        raise _refusal(answer, channel)
    Channel.objects.filter(pk=channel.pk).update(delivered_at=now)


def _signed(message: Message, body: bytes, secret: str) -> dict[str, str]:
    """The headers of Standard Webhooks. The time is that of this attempt, which receivers compare with their clock."""
    name, stamp = f"msg_{message.uid.hex}", str(int(time.time()))
    digest = hmac.digest(b64decode(secret.removeprefix(SECRET_PREFIX)), f"{name}.{stamp}.".encode() + body, "sha256")
    return {"webhook-id": name, "webhook-timestamp": stamp, "webhook-signature": f"v1,{b64encode(digest).decode()}"}


def _refusal(answer: http.Response, channel: Channel) -> DeliveryError:
    # Error pages quote the address, so none is shown. Slack answers with one word, such as channel_is_archived.
    is_word = channel.kind == Kind.SLACK and re.fullmatch(rb"[a-z]+(_[a-z]+){1,6}", answer.body)
    cause = f"{channel.host} answered {answer.status_line}{f' ({answer.body.decode()})' if is_word else ''}."
    if 300 <= answer.status < 400:
        cause += " Redirects are not followed: add the address that it leads to."
    return Outage(cause) if answer.status == 429 or answer.status > 500 else DeliveryError(cause)


def encrypted_secrets() -> list[tuple[str, str]]:
    """Each with its purpose."""
    return [(one.encrypted_address, _purpose(one, "address")) for one in Channel.objects.exclude(encrypted_address="")]


def _purpose(channel: Channel, part: str) -> str:
    return f"{part} of channel {channel.pk} of team {channel.team_id}"


def _record(channel: Channel, admin: Member, verb: str, now: datetime) -> None:
    summary = f"{verb.capitalize()} the channel “{channel.name}” ({channel.get_kind_display()})"
    append(channel.team_id, admin.signed_as, f"channel.{verb}", f"channel:{channel.pk}", summary, now)
