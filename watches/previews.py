"""Fetching documents to look at before they become sources. Call these outside any transaction."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime, timedelta
from functools import cache
from typing import BinaryIO

from teams.access import require
from teams.models import Member
from watches import keys, sources
from watches.extract.extraction import UnreadableError
from watches.extract.extractors import MAX_BYTES, extract, vet
from watches.fetch import FetchError, fetch_once
from watches.models import ApiKey, Kind, Preview
from watches.vendors import Proposal

KEPT_FOR = timedelta(hours=1)


def of_address(
    member: Member, kind: str, name: str, url: str, model: str, key: ApiKey | None, now: datetime
) -> Preview:
    """Raises Unreadable, and keeps nothing, unless the address gives a document that could be watched."""
    preview = _new(member, kind, name or _name_of(url), model, now)
    _fill(preview, url, fetch_once(url, key, now), key)
    return _keep([preview], now)[0]


def of_upload(
    member: Member, kind: str, name: str, filename: str, file: BinaryIO, model: str, now: datetime
) -> Preview:
    """Raises Unreadable, and keeps nothing, unless the file could be a source."""
    preview = _new(member, kind, name or filename, model, now)
    preview.filename = filename
    _fill(preview, "", file.read(MAX_BYTES + 1), None)
    return _keep([preview], now)[0]


def of_proposals(
    member: Member, vendor: str, proposals: Mapping[str, Proposal], model: str, key: ApiKey | None, now: datetime
) -> list[Preview]:
    """One for each kind, fetched side by side. `key` goes only to the addresses that it was given for."""
    names = {
        kind: _name_of(proposal.addresses[0]) if proposal.is_typed else f"{vendor} {Kind(kind).label.lower()}"
        for kind, proposal in proposals.items()
    }
    previews = [_new(member, kind, name, model, now) for kind, name in names.items()]
    key_for = {
        url: key if key and proposal.takes_key and keys.covers(key.address, url) else None
        for proposal in reversed(list(proposals.values()))
        for url in proposal.addresses
    }
    with ThreadPoolExecutor() as pool:

        @cache
        def fetching(url: str) -> Future[bytes]:
            return pool.submit(fetch_once, url, key_for[url], now)

        for proposal in proposals.values():
            for url in proposal.addresses[:1]:
                fetching(url)
        for preview, proposal in zip(previews, proposals.values(), strict=True):
            preview.note = proposal.note
            for url in proposal.addresses:
                try:
                    _fill(preview, url, fetching(url).result(), key_for[url])
                    break
                except UnreadableError as error:
                    not_found = isinstance(error, FetchError) and error.answer and error.answer.status == 404
                    if not (not_found and preview.trouble):  # any other answer says more
                        advice = proposal.if_not_found if not_found else ""
                        preview.url, preview.trouble = url, f"{error} {advice}".strip()
    return _keep(previews, now)


def find(member: Member, preview_ids: Iterable[int], now: datetime) -> list[Preview]:
    """Those of the member's own previews that are still fresh."""
    return list(Preview.objects.filter(member=member, pk__in=preview_ids, made_at__gt=now - KEPT_FOR).order_by("pk"))


def discard(previews: Iterable[Preview]) -> None:
    Preview.objects.filter(pk__in=[preview.pk for preview in previews]).delete()


def _name_of(url: str) -> str:
    return url.split("://", 1)[-1].partition("?")[0].rstrip("/")


def _new(member: Member, kind: str, name: str, model: str, now: datetime) -> Preview:
    require(member, *sources.EDITORS)
    return Preview(member=member, kind=kind, name=name[:200], model=sources.scope_for(kind, model).model, made_at=now)


def _fill(preview: Preview, url: str, raw: bytes, key: ApiKey | None) -> None:
    vet(extract(raw, sources.scope_for(preview.kind, preview.model), preview.made_at))
    preview.url, preview.raw, preview.trouble = url, raw, ""
    if key:
        preview.key_address, preview.key_style = key.address, key.style
        preview.key_encrypted = "" if key.pk else key.encrypted


def _keep(previews: list[Preview], now: datetime) -> list[Preview]:
    Preview.objects.filter(made_at__lte=now - KEPT_FOR).delete()
    return Preview.objects.bulk_create(previews)
