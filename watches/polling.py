"""Checking sources: look at each address, and record a change, an outage or neither."""

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from django.db import transaction
from django.db.models import F, Q, QuerySet

from boundary import files, http
from ledger.chain import SYSTEM
from outbox.announcements import News, SharedCause, announce
from outbox.events import Event
from teams.models import Member
from watches import versions
from watches.checker import Finding, look
from watches.models import ReadGap, Source
from watches.schedule import next_check

Verdict = Literal["same", "changed", "unreadable"]
UNSTEADY = "It says something different each time that it is fetched."


@dataclass(frozen=True)
class Pace:
    """In seconds."""

    gap: float = 0  # between two requests
    before_confirming: float = 0
    longest: float = float("inf")  # after which no further address is begun


UNPACED = Pace()


def check(source_id: int, now: datetime) -> Verdict | None:
    """Check a source at once. Returns None if it has no address, or if a later check or a person got there first."""
    return visit(Source.objects.filter(pk=source_id), now).get(source_id)


def visit(sources: QuerySet[Source], now: datetime, pace: Pace = UNPACED) -> dict[int, Verdict]:
    """Check sources one address at a time, and return verdicts by id. Those not reached in time stay due.

    Call it outside any transaction.
    """
    sharing = defaultdict(list)
    for source in sources.exclude(url="").select_related("current", "key").order_by("due_at", "pk"):
        sharing[source.team_id, source.url, source.key_id].append(source)
    with http.Session() as session:
        return _Visit(session, now, pace, next_check(now)).run(list(sharing.values()))


@dataclass
class _Visit:
    session: http.Session
    now: datetime
    pace: Pace
    next_at: datetime  # the same for all, so that they can share the next visit too
    verdicts: dict[int, Verdict] = field(default_factory=dict)
    unchanged: list[tuple[Source, Finding]] = field(default_factory=list)
    told_to_wait: set[tuple[int, str]] = field(default_factory=set)  # teams and hosts

    def run(self, groups: list[list[Source]]) -> dict[int, Verdict]:
        # A change counts only if a second fetch says the same: half-rendered pages come and go.
        suspected = {}
        for source, finding in self._look_at(groups):
            if finding.change:
                suspected[source.pk] = finding.change.sha256
            else:
                self._settle(source, finding)
        if suspected:
            time.sleep(self.pace.before_confirming)
        for source, finding in self._look_at([[one for one in group if one.pk in suspected] for group in groups]):
            unsteady = finding.change and finding.change.sha256 != suspected[source.pk]
            self._settle(source, Finding(raw=finding.raw, trouble=UNSTEADY) if unsteady else finding)
        self._record_unchanged()
        return self.verdicts

    def _look_at(self, groups: list[list[Source]]) -> Iterator[tuple[Source, Finding]]:
        stop_at = time.monotonic() + self.pace.longest
        for number, group in enumerate(filter(None, groups)):
            if number and time.monotonic() > stop_at:
                return
            if (group[0].team_id, group[0].host) not in self.told_to_wait:
                time.sleep(self.pace.gap if number else 0)
                yield from zip(group, look(self.session, group, self.now), strict=True)

    def _settle(self, source: Source, finding: Finding) -> None:
        if not (finding.change or finding.trouble or source.outage_since):
            self.unchanged.append((source, finding))
        elif verdict := self._record(source, finding):
            self.verdicts[source.pk] = verdict
        if until := finding.not_before:
            self.told_to_wait.add((source.team_id, source.host))
            neighbours = Source.objects.filter(team=source.team_id, host=source.host)
            with transaction.atomic():
                neighbours.update(not_before=until)
                neighbours.filter(due_at__lt=until).update(due_at=until)

    def _is_overtaken(self, source: Source, current_id: int | None, checked_at: datetime) -> bool:
        return current_id != source.current_id or (checked_at != source.checked_at and checked_at >= self.now)

    def _record_unchanged(self) -> None:
        """Nearly every check ends here, so they share one transaction."""
        if not self.unchanged:
            return
        with transaction.atomic():
            rows = Source.objects.filter(pk__in=[source.pk for source, _ in self.unchanged], outage_since=None)
            locked = rows.select_for_update(no_key=True).order_by("pk")
            columns = ("pk", "current", "checked_at", "due_at", "read_at")
            states = {row.pk: row for row in locked.values_list(*columns, named=True)}
            read, asked_again = [], []
            for source, finding in self.unchanged:
                if (row := states.get(source.pk)) and not self._is_overtaken(source, row.current, row.checked_at):
                    read.append(source.pk)
                    if _is_asked_again(source, row.due_at):
                        asked_again.append(source.pk)
                    if finding.remember:
                        Source.objects.filter(pk=source.pk).update(**finding.remember)
            _note_gaps({pk: states[pk].read_at for pk in read}, self.now)
            rows = Source.objects.filter(pk__in=read)
            rows.update(checked_at=self.now, read_at=self.now, due_at=self.next_at)
            for pk in asked_again:
                rows.filter(pk=pk).update(due_at=states[pk].due_at)
            rows.filter(not_before__gt=self.next_at).update(due_at=F("not_before"))
        self.verdicts.update(dict.fromkeys(read, "same"))

    def _record(self, source: Source, finding: Finding) -> Verdict | None:
        # One copy for each reason, or a challenge page with a nonce in it would add a file on every check.
        is_news = finding.change is not None or finding.trouble != source.outage_reason
        raw_sha256 = files.store([finding.raw]).sha256 if is_news and finding.raw is not None else ""
        with transaction.atomic():
            locked = versions.lock(source.pk)
            if self._is_overtaken(source, locked.current_id, locked.checked_at):
                return None
            locked.checked_at = self.now
            locked.failures = locked.failures + 1 if finding.fetch_failed else 0
            if not _is_asked_again(source, locked.due_at):
                locked.due_at = next_check(self.now, locked.failures) if locked.failures else self.next_at
            if finding.trouble:
                _note_outage(locked, finding.trouble, raw_sha256, self.now)
                return "unreadable"
            for name, value in finding.remember.items():
                setattr(locked, name, value)
            _note_read(locked, self.now)
            if finding.change is None:
                return "same"
            versions.record(locked, raw_sha256, finding.change, SYSTEM, "fetched", self.now)
            return "changed"


def _is_asked_again(source: Source, due_at: datetime) -> bool:
    """Someone wanted a check while this one ran, so it may have fetched too early to answer them."""
    return due_at != source.due_at


def _note_gaps(last_reads: dict[int, datetime], now: datetime) -> None:
    ReadGap.objects.bulk_create(
        ReadGap(source_id=source_id, last_read_at=read_at, next_read_at=now)
        for source_id, read_at in last_reads.items()
        if now - read_at >= ReadGap.MIN_LENGTH
    )


def _note_read(source: Source, now: datetime) -> None:
    _note_gaps({source.pk: source.read_at}, now)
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
    source.reread_at = now  # only a whole, well-read answer ends an outage
    source.save()
    if begins:
        text = f"Source “{source.name}” cannot be read. {reason}"
        path, change = source.get_absolute_url(), SharedCause(f"They are all at {source.host}.")
        news = News(source.team_id, Event.UNREADABLE, text, path, _minders(source), {"title": source.name}, change)
        announce(now, news)
        versions.log(source, SYSTEM, "unreadable", text, now)


def _minders(source: Source) -> list[int]:
    """The owner or, once the owner has left, everyone who could act."""
    active = Member.objects.filter(team_id=source.team_id, is_active=True).values_list("pk", flat=True)
    return list(active.filter(pk=source.owner_id) or active.filter(Q(is_lead=True) | Q(is_admin=True)))
