"""One check of a source: fetch it, and record a change, an outage or neither."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from django.db import transaction
from django.db.models import Q

from boundary import files
from formats.content.extraction import differs, extract
from formats.content.reading import Content, Unreadable
from ledger.chain import SYSTEM
from teams.models import Member
from teams.notices import notify
from watches import versions
from watches.fetching import FetchFailed, fetch, next_check
from watches.models import Source

Verdict = Literal["same", "changed", "unreadable"]


@dataclass(frozen=True)
class Finding:
    """Empty when the source says what it said before."""

    raw: bytes | None = None
    change: Content | None = None
    trouble: str = ""


def check(source_id: int, now: datetime) -> Verdict | None:
    """Check a source. Returns None if it has no address, or if a later check or a person got there first.

    Call it outside any transaction.
    """
    source = Source.objects.select_related("current").exclude(url="").filter(pk=source_id).first()
    if source is None:
        return None
    finding = _confirmed_finding(source)
    # One copy for each reason, or a challenge page with a nonce in it would add a file on every check.
    is_news = finding.change is not None or finding.trouble != source.outage_reason
    raw_sha256 = files.store([finding.raw]).sha256 if is_news and finding.raw is not None else ""
    with transaction.atomic():
        Source.objects.filter(pk=source_id, queued_at__lte=now).update(queued_at=None)
        locked = versions.lock(source_id)
        overtaken = locked.checked_at != source.checked_at and locked.checked_at >= now
        if overtaken or locked.current_id != source.current_id:
            return None
        locked.checked_at, locked.due_at = now, next_check(now)
        if finding.trouble:
            _note_outage(locked, finding.trouble, raw_sha256, now)
            return "unreadable"
        _note_read(locked, now)
        if finding.change is None:
            return "same"
        versions.record(locked, raw_sha256, finding.change, SYSTEM, "fetched", now)
        return "changed"


def _confirmed_finding(source: Source) -> Finding:
    """A change counts only if a second fetch says the same: half-rendered pages come and go."""
    first = _look(source)
    if first.change is None:
        return first
    second = _look(source)
    if second.change and second.change.sha256 != first.change.sha256:
        return Finding(second.raw, trouble="It says something different each time that it is fetched.")
    return second


def _look(source: Source) -> Finding:
    try:
        raw = fetch(source.url)
    except FetchFailed as error:
        return Finding(error.body, trouble=str(error))
    current = source.latest
    if hashlib.sha256(raw).hexdigest() == current.raw_sha256:
        return Finding()
    content = extract(raw, source.scope)
    if content.sha256 == current.content_sha256 and not content.doubt:
        return Finding()
    try:
        changed = differs(content, versions.stored_content(current.raw_sha256, source.scope))
    except Unreadable as error:
        return Finding(raw, trouble=str(error))
    return Finding(raw, content) if changed else Finding()


def _note_read(source: Source, now: datetime) -> None:
    was_out = source.outage_since is not None
    source.read_at = now
    source.end_outage()
    source.save()
    if was_out:
        versions.log(source, SYSTEM, "readable", f"Source “{source.name}” can be read again", now)


def _note_outage(source: Source, reason: str, raw_sha256: str, now: datetime) -> None:
    begins = source.outage_since is None
    if reason != source.outage_reason:
        source.outage_reason, source.outage_sha256 = reason, raw_sha256
    source.outage_since = source.outage_since or now
    source.save()
    if begins:
        text = f"Source “{source.name}” cannot be read. {reason}"
        notify(_minders(source), text, source.get_absolute_url())
        versions.log(source, SYSTEM, "unreadable", text, now)


def _minders(source: Source) -> list[int]:
    """The owner or, once the owner has left, everyone who could act."""
    active = Member.objects.filter(team_id=source.team_id, is_active=True).values_list("pk", flat=True)
    return list(active.filter(pk=source.owner_id) or active.filter(Q(is_lead=True) | Q(is_admin=True)))
