"""What people do to sources. Call these outside any transaction: they fetch, read and store before they write."""

from datetime import datetime
from typing import BinaryIO

from django.db import IntegrityError, transaction

from boundary import files
from formats.content.extraction import FEEDS, MAX_BYTES, extract, vet
from formats.content.reading import Content, Scope, Unreadable
from teams.access import require
from teams.models import Member, Role
from watches import versions
from watches.fetching import fetch, next_check
from watches.models import Source, Version

EDITORS = (Role.LEAD, Role.ADMIN)


class SourceRefused(Exception):
    """Nothing was changed. The message names the cause, in words for the person who asked."""


def add_address(member: Member, kind: str, name: str, url: str, model: str, now: datetime) -> Source:
    """Fetch `url` and watch it from now on, or return the source that the team has for this address and scope."""
    require(member, *EDITORS)
    source = _new_source(member, kind, name, model, now)
    source.url = url.strip().partition("#")[0]
    twins = Source.objects.filter(team=member.team, kind=kind, url=source.url, model=source.model).exclude(url="")
    if twin := twins.first():
        return twin
    try:
        raw = fetch(source.url)
    except Unreadable as error:
        raise SourceRefused(str(error)) from None
    try:
        return _add(member, source, raw, now)
    except IntegrityError:  # someone added it during the fetch
        return twins.get()


def add_upload(
    member: Member, kind: str, name: str, filename: str, file: BinaryIO, model: str, now: datetime
) -> Source:
    """Add a source that is not watched: it changes only when someone uploads another version."""
    require(member, *EDITORS)
    return _add(member, _new_source(member, kind, name, model, now), file.read(MAX_BYTES + 1), now, filename)


def upload_version(member: Member, source: Source, filename: str, file: BinaryIO, now: datetime) -> Version | None:
    """Record the file as the next version. Returns None, and stores nothing, if it says what the current one says."""
    require(member, *EDITORS)
    if source.url:
        raise SourceRefused("This source is read from its address. To use a file instead, add it as a new source.")
    raw = file.read(MAX_BYTES + 1)
    content = _readable(raw, source.scope)
    if _is_current(content, source):
        return None
    stored = files.store([raw])
    with transaction.atomic():
        locked = _lock_unmoved(source)
        locked.read_at = locked.checked_at = now
        return versions.record(locked, stored.sha256, content, member.signed_as, "uploaded", now, filename)


def accept_outage(member: Member, source: Source, raw_sha256: str, now: datetime) -> Version:
    """Make what came back in an outage the new version. `raw_sha256` names the copy that the member saw."""
    require(member, *EDITORS)
    if not raw_sha256 or raw_sha256 != source.outage_sha256:
        raise SourceRefused("The source has been checked again since you looked. See what it says now.")
    content = versions.stored_content(raw_sha256, source.scope)
    if _is_current(content, source):
        raise SourceRefused("What came back is already the current version.")
    with transaction.atomic():
        locked = _lock_unmoved(source)
        locked.end_outage()
        locked.due_at = now  # only a fetch can show that the address is readable again
        return versions.record(locked, raw_sha256, content, member.signed_as, "accepted", now)


def _new_source(member: Member, kind: str, name: str, model: str, now: datetime) -> Source:
    return Source(
        team=member.team,
        kind=kind,
        name=name,
        model=model.strip() if kind in FEEDS else "",
        owner=member,
        read_at=now,
        checked_at=now,
        due_at=next_check(now),
    )


def _add(member: Member, source: Source, raw: bytes, now: datetime, filename: str = "") -> Source:
    content = _readable(raw, source.scope)
    stored = files.store([raw])
    with transaction.atomic():
        source.save()
        versions.record(source, stored.sha256, content, member.signed_as, "added", now, filename)
    return source


def _readable(raw: bytes, scope: Scope) -> Content:
    content = extract(raw, scope)
    try:
        vet(content)
    except Unreadable as error:
        raise SourceRefused(str(error)) from None
    return content


def _is_current(content: Content, source: Source) -> bool:
    return content.sha256 == versions.stored_content(source.latest.raw_sha256, source.scope).sha256


def _lock_unmoved(source: Source) -> Source:
    locked = versions.lock(source.pk)
    if (locked.current_id, locked.outage_sha256) != (source.current_id, source.outage_sha256):
        raise SourceRefused("The source changed a moment ago. Look at it again first.")
    return locked
