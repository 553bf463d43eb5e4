"""Pinning sources to a draft, and keeping a draft's pins on their sources' latest versions."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from django.db import transaction
from django.db.models import prefetch_related_objects

from assessments.models import PinnedSource
from assessments.services.causes import change_label
from assessments.services.drafts import Draft, edit_draft
from checklists.carry_over import mark_stale
from checklists.content import SOURCE_LABELS, Content, Pin
from fieldkit.errors import UserError
from teams.access import require_role
from teams.models import Member
from watches import sources, versions
from watches.models import PINNED_KINDS, Source


def pin_source(member: Member, assessment_id: int, source: Source, now: datetime, tied: Iterable[int] = ()) -> None:
    """Pin the source's current version. If it is of no standard kind, a change makes the `tied` requirements stale."""
    pin_sources(member, assessment_id, [source], now, tied=tied)


def pin_sources(
    member: Member, assessment_id: int, chosen: Sequence[Source], now: datetime, *, tied: Iterable[int] = ()
) -> None:
    """Pin several sources, or none if one is refused."""
    with edit_draft(member, assessment_id, now) as draft:
        if any(source.team_id != member.team_id for source in chosen):
            raise UserError("That source is not one of your team's.")
        # Locked, so that none is retired meanwhile.
        locked = {pk: versions.lock(pk) for pk in sorted(source.pk for source in chosen)}
        for source in chosen:
            _add_pin(draft, locked[source.pk], set(tied), member)


def pin_key(source: Source) -> str:
    return source.kind if source.kind in SOURCE_LABELS else f"other-{source.pk}"


def _add_pin(draft: Draft, source: Source, tied: set[int], member: Member) -> None:
    content, checklist = draft.content, draft.revision.checklist
    if source.retired:
        raise UserError(f"{source.name} has been retired. Add it again to pin it.")
    if source.kind not in PINNED_KINDS:
        raise UserError("A retirement feed is watched for its dates, and is not pinned.")
    if source.model not in ("", content.model, content.snapshot):
        raise UserError(f"{source.name} is about {source.model}, not {content.model}.")
    key = pin_key(source)
    requirements = checklist.stale_when.get(key) or sorted(tied & set(checklist.numbered)) or [1]
    decision = draft.revision.assessment.decision
    signed = decision.frozen.content.pins.get(key) if decision else None
    old = content.pins.get(key) or signed
    pin = content.pins[key] = _pin(source, list(requirements), member.pk)
    if old and key == "snapshot":
        _drop_lowered_rate(content, old.facts.resolves_to or content.model)
    # Pinning again, or swapping a signed source for another, must not slip a change past the reviewer.
    if old and (signed or old.source == pin.source) and _has_changed(old, pin):
        mark_stale(content, {*old.requirements, *pin.requirements}, change_label(content, key), source.latest.seen_at)
    summary = f"Pinned {source.name}, version {pin.number}"
    draft.log("source.pinned", summary, content_sha256=pin.content_sha256, pin=key)


def _has_changed(old: Pin, new: Pin) -> bool:
    return old.version != new.version if old.source == new.source else old.content_sha256 != new.content_sha256


def unpin(member: Member, assessment_id: int, key: str, now: datetime) -> None:
    with edit_draft(member, assessment_id, now) as draft:
        if pin := draft.content.pins.pop(key, None):
            draft.log("source.unpinned", f"Unpinned {pin.name}", pin=key)


def retire_source(member: Member, source: Source, now: datetime) -> None:
    """Stop watching a source, unless a working revision or a standing decision pins it."""
    require_role(member, *sources.EDITORS)
    with transaction.atomic():
        versions.lock(source.pk)
        if PinnedSource.objects.filter(source=source).exists():
            raise UserError("A draft or a decision relies on this source, so it stays.")
        sources.retire(member, source, now)


def update_pins(content: Content) -> list[str]:
    """Move each pin to its source's current version, and mark what that makes stale. Returns what changed."""
    pinned = Source.objects.select_related("current").in_bulk([pin.source for pin in content.pins.values()])
    snapshot = content.snapshot
    changes = []
    for key, pin in content.pins.items():
        source = pinned[pin.source]
        if source.current_id != pin.version:
            content.pins[key] = _pin(source, pin.requirements, pin.by)
            changes.append(change_label(content, key))
            mark_stale(content, pin.requirements, changes[-1], source.latest.seen_at)
    _drop_lowered_rate(content, snapshot)
    return changes


def _drop_lowered_rate(content: Content, snapshot_before: str) -> None:
    """A lowered pass rate is about one model, so it goes when an alias comes to mean another."""
    if snapshot_before not in (content.model, content.snapshot):
        content.answers.pop("lower_pass_percent", None)


def lock_current_pins(pins: Sequence[Pin]) -> dict[int, Pin]:
    """By source id, these pins moved to their current versions. Retired sources are left out, and the rest locked."""
    by_source = {pin.source: pin for pin in pins}
    live = list(Source.objects.filter(pk__in=by_source, retired=False).order_by("pk").select_for_update(no_key=True))
    prefetch_related_objects(live, "current")
    return {source.pk: _pin(source, by_source[source.pk].requirements, by_source[source.pk].by) for source in live}


def _pin(source: Source, requirements: list[int], by: int) -> Pin:
    version = source.latest
    return Pin(
        source=source.pk,
        version=version.pk,
        number=version.number,
        name=source.name,
        url=source.url,
        model=source.model,
        content_sha256=version.content_sha256,
        raw_sha256=version.raw_sha256,
        facts=version.facts,
        requirements=requirements,
        by=by,
    )
