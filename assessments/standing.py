"""Whether what a revision relied on still stands. The gate, re-opening and the last signature all ask here."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any, TypeVar

from django.db.models import OuterRef, Prefetch, QuerySet, Subquery, prefetch_related_objects

from assessments.changing import end_of
from assessments.models import STANDING, Cause, Reliance, Revision, State, System, SystemDrill
from boundary.queries import prepared
from checklists.content import Attachment, Content
from checklists.situation import Situation, ran_at
from formats.wording import day

T = TypeVar("T")


@prepared
def _reliances(revision_id: int) -> QuerySet[Reliance]:
    return Reliance.objects.filter(revision=revision_id).select_related("source__current").order_by("pk")


def _ahead(revision: Revision, name: str, afresh: Callable[[], list[T]]) -> list[T]:
    found: list[T] | None = vars(revision).pop(f"{name}_read_ahead", None)
    return afresh() if found is None else found


def reliances(revision: Revision) -> list[Reliance]:
    """The revision's pins, with their sources."""
    return _ahead(revision, "pins", lambda: _reliances(revision.pk))


def read_ahead(revisions: list[Revision]) -> None:
    """Fetch what many revisions rely on at once. Each part serves the next question about it, and no later one."""
    pins = Reliance.objects.prefetch_related("source__current").order_by("pk")
    prefetch_related_objects(revisions, Prefetch("reliances", pins, to_attr="pins_read_ahead"))
    systems = {revision.assessment.system_id for revision in revisions}
    failures, latest = defaultdict(list), defaultdict(list)
    for system, when in _failed(SystemDrill.objects.filter(system__in=systems)).values_list("system", "ran_at"):
        failures[system].append(when)
    for system, text in System.objects.filter(pk__in=systems).values_list("pk", Subquery(_newest(OuterRef("pk")))):
        latest[system] = [text] if text else []
    for revision in revisions:
        system = revision.assessment.system_id
        vars(revision).update(failures_read_ahead=failures[system], drill_read_ahead=latest[system])


def has_changed(pin: Reliance) -> bool:
    """Any later version counts, so a source that changes back has still moved."""
    return pin.source.current_id != pin.version_id


def is_unread(pin: Reliance, now: datetime) -> bool:
    return bool(pin.source.url) and now - pin.source.read_at >= pin.patience


def _newest(system: Any) -> QuerySet[SystemDrill, str]:
    drills = SystemDrill.objects.filter(system=system).order_by("-ran_at", "passed")
    return drills.values_list("attachment_json", flat=True)[:1]


def _failed(drills: QuerySet[SystemDrill]) -> QuerySet[SystemDrill]:
    return drills.filter(passed=False).order_by("ran_at").distinct()


_latest_drill = prepared(_newest)


@prepared
def _failures(system_id: int) -> QuerySet[SystemDrill, datetime]:
    return _failed(SystemDrill.objects.filter(system=system_id)).values_list("ran_at", flat=True)


@prepared
def _recorded(revision_id: int) -> QuerySet[Cause]:
    return Cause.objects.filter(revision=revision_id).order_by("pk")


def situation(revision: Revision, now: datetime, pins: list[Reliance] | None = None) -> Situation:
    """The revision's content in today's world, ready for the rule."""
    pins = reliances(revision) if pins is None else pins
    unread = {pin.key: pin.source.read_at for pin in pins if is_unread(pin, now)}
    drills = _ahead(revision, "drill", lambda: _latest_drill(revision.assessment.system_id))
    drill = Attachment.model_validate_json(drills[0]) if drills else None
    return Situation(revision.checklist, revision.content, now, drill, unread)


def change_label(content: Content, key: str) -> str:
    return f"{content.pin_label(key)} changed"


def moved_pins(revision: Revision, pins: list[Reliance], now: datetime) -> Iterator[Cause]:
    content = revision.frozen.content
    for pin in pins:
        label, current = content.pin_label(pin.key), pin.source.current
        name = f"The source “{label}”" if pin.key.startswith("other-") else f"The {label.lower()}"
        if current and has_changed(pin):
            yield Cause(
                key=f"changed:{pin.key}:{current.number}",
                label=change_label(content, pin.key),
                text=f"{name} changed on {_moment(current.seen_at)}.",
                requirements=content.pins[pin.key].requirements,
                before_id=pin.version_id,
                after=current,
                since=current.seen_at,
            )
        if is_unread(pin, now):
            yield Cause(
                key=f"unread:{pin.key}:{pin.source.read_at.timestamp():.0f}",
                label=f"{label} unreadable",
                text=f"{name} has not been read since {_moment(pin.source.read_at)}.",
                requirements=[1],
                since=pin.source.read_at + pin.patience,
            )


def failed_drills(revision: Revision, now: datetime) -> Iterator[Cause]:
    signed = revision.frozen.content.attached("drill")
    failed = _ahead(revision, "failures", lambda: _failures(revision.assessment.system_id))
    if signed:
        known = [ran_at(drill) for drill in signed if drill.disproves]
        failed = [when for when in failed if when >= max(map(ran_at, signed)) and when not in known]
    for when in failed:
        text = f"A rollback drill failed on {_moment(when)}."
        yield Cause(key=f"drill:{when.isoformat()}", label="A drill failed", text=text, requirements=[3], since=now)


def expiries(revision: Revision, now: datetime) -> Iterator[Cause]:
    for validity in dict.fromkeys(revision.frozen.expiries):
        if now >= end_of(validity.until):
            verb = "expired" if validity.requirement else "passed"
            yield Cause(
                key=f"expired:{validity.what}:{validity.requirement}:{validity.until}",
                label=f"{validity.what.capitalize()} {verb}",
                text=f"The {validity.what} {verb} on {day(validity.until)}.",
                requirements=[validity.requirement] if validity.requirement else [],
                since=end_of(validity.until),
            )


def causes(revision: Revision, pins: list[Reliance], now: datetime) -> list[Cause]:
    """Every reason, as of `now`, why a frozen revision does not hold. The rows are not saved."""
    return [*moved_pins(revision, pins, now), *failed_drills(revision, now), *expiries(revision, now)]


def known_causes(decision: Revision, now: datetime, pins: list[Reliance] | None = None) -> list[Cause]:
    """The causes recorded against a standing decision, and then those that the worker has yet to record."""
    if decision.state not in STANDING:
        return []
    recorded = _ahead(decision, "causes", lambda: _recorded(decision.pk)) if decision.state == State.REOPENED else []
    keys = {cause.key for cause in recorded}
    found = causes(decision, reliances(decision) if pins is None else pins, now)
    return recorded + [cause for cause in found if cause.key not in keys]


def _moment(when: datetime) -> str:
    when = when.astimezone(UTC)
    return f"{day(when)} at {when:%H:%M} UTC"
