"""Checking sources and recording the outcome: a new version, an outage, or no change. `checker` does the comparing."""

import hashlib
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

from django.db import transaction
from django.db.models import F, QuerySet

from boundary import files, http
from boundary.clock import is_ahead
from ledger import erasures
from ledger.chain import SYSTEM
from outbox.announcements import News, SharedCause, announce_news
from outbox.events import Event
from teams.notices import Roster
from watches import baselines, listings, read_times, versions
from watches.checker import Observation, observe
from watches.models import NotFound, ReadGap, Source
from watches.schedule import next_check

PollResult = Literal["same", "changed", "unreadable"]
UNSTABLE = "It says something different each time that it is fetched."


@dataclass(frozen=True)
class Throttle:
    """Delays and limits, in seconds."""

    gap: float = 0  # between two requests
    before_confirming: float = 0  # before the second fetch of a changed source
    max_seconds: float = float("inf")  # after which no more requests are started


NO_THROTTLE = Throttle()


def check(source_id: int, now: datetime) -> PollResult | None:
    """Check a source at once. Returns None if it has no address, or if a later check or a person got there first."""
    return poll_sources(Source.objects.filter(pk=source_id), now).get(source_id)


def poll_sources(
    sources: QuerySet[Source], now: datetime, *, throttle: Throttle = NO_THROTTLE
) -> dict[int, PollResult]:
    """Check sources one address at a time, and return the results by id. Those not reached in time stay due.

    Records versions and outages, with their ledger entries and news, and schedules each source's next check. Call it
    outside any transaction.
    """
    groups = defaultdict(list)
    for source in sources.exclude(url="").select_related("current", "key").order_by("due_at", "pk"):
        groups[source.team_id, source.url, source.key_id].append(source)
    with http.Session() as session:
        return _Poll(session, now, throttle, next_check(now)).run(list(groups.values()))


@dataclass
class _Poll:
    session: http.Session
    now: datetime
    throttle: Throttle
    next_at: datetime  # the same for all, so that they are checked together next time too
    results: dict[int, PollResult] = field(default_factory=dict)
    unchanged: list[tuple[Source, Observation]] = field(default_factory=list)
    rate_limited: set[tuple[int, str]] = field(default_factory=set)  # team and host, after a Retry-After

    def run(self, groups: list[list[Source]]) -> dict[int, PollResult]:
        # A change, or a model that is not found, counts only if a second fetch says the same: both come and go.
        suspected = {}
        for source, observation in self._observe(groups):
            if observation.change or (observation.not_found and not source.not_found):
                suspected[source.pk] = replace(observation, raw=None)
            else:
                self._handle(source, observation)
        if suspected:
            time.sleep(self.throttle.before_confirming)
        for source, observation in self._observe(
            [[source for source in group if source.pk in suspected] for group in groups]
        ):
            self._handle(source, _confirmed(source, suspected[source.pk], observation))
        self._record_unchanged()
        return self.results

    def _observe(self, groups: list[list[Source]]) -> Iterator[tuple[Source, Observation]]:
        stop_at = time.monotonic() + self.throttle.max_seconds
        for number, group in enumerate(filter(None, groups)):
            if number and time.monotonic() > stop_at:
                return
            if (group[0].team_id, group[0].host) not in self.rate_limited:
                time.sleep(self.throttle.gap if number else 0)
                yield from zip(group, observe(self.session, group, self.now), strict=True)

    def _handle(self, source: Source, observation: Observation) -> None:
        observation = baselines.settle(source, observation)
        if not (observation.change or observation.error or source.outage_since):
            self.unchanged.append((source, observation))
        elif result := self._record(source, observation):
            self.results[source.pk] = result
        if until := observation.not_before:
            self.rate_limited.add((source.team_id, source.host))
            same_host = Source.objects.filter(team=source.team_id, host=source.host)
            with transaction.atomic():
                same_host.update(not_before=until)
                same_host.filter(due_at__lt=until).update(due_at=until)

    def _is_stale(self, source: Source, current_id: int | None, checked_at: datetime) -> bool:
        """Whether a new version or a later check was recorded while `source` was being fetched."""
        return current_id != source.current_id or (checked_at != source.checked_at and checked_at >= self.now)

    def _record_unchanged(self) -> None:
        """Update all the unchanged sources in one transaction, since nearly every check finds no change."""
        if not self.unchanged:
            return
        with transaction.atomic():
            rows = Source.objects.filter(pk__in=[source.pk for source, _ in self.unchanged], outage_since=None)
            locked = rows.select_for_update(no_key=True).order_by("pk")
            columns = ("pk", "current", "checked_at", "due_at", "read_at", "not_before")
            states = {row.pk: row for row in locked.values_list(*columns, named=True)}
            read, requested_again = [], []
            for source, observation in self.unchanged:
                if (row := states.get(source.pk)) and not self._is_stale(source, row.current, row.checked_at):
                    read.append(source.pk)
                    if _was_requested_again(source, row.due_at):
                        requested_again.append(source.pk)
                    if observation.updates:
                        Source.objects.filter(pk=source.pk).update(**observation.updates)
            _record_gaps({pk: states[pk].read_at for pk in read}, self.now)
            rows = Source.objects.filter(pk__in=read)
            macs = read_times.macs_by_id({source.pk: source.url for source, _ in self.unchanged}, self.now)
            rows.update(checked_at=self.now, read_at=self.now, read_mac=macs, due_at=self.next_at)
            for pk in requested_again:
                rows.filter(pk=pk).update(due_at=states[pk].due_at)
            if any(row.not_before and row.not_before > self.next_at for row in states.values()):
                rows.filter(not_before__gt=self.next_at).update(due_at=F("not_before"))
        self.results.update(dict.fromkeys(read, "same"))

    def _record(self, source: Source, observation: Observation) -> PollResult | None:
        with ExitStack() as storing:
            raw_sha256 = _copy_of_reply(source, observation, storing)
            storing.enter_context(transaction.atomic())
            locked = versions.lock(source.pk)
            if self._is_stale(source, locked.current_id, locked.checked_at):
                return None
            locked.checked_at = self.now
            locked.failures = locked.failures + 1 if observation.fetch_failed else 0
            if not _was_requested_again(source, locked.due_at):
                locked.due_at = next_check(self.now, locked.failures) if locked.failures else self.next_at
            if observation.error:
                _record_outage(locked, observation, raw_sha256, self.now)
                return "unreadable"
            for name, value in observation.updates.items():
                setattr(locked, name, value)
            _record_read(locked, self.now)
            if observation.change is None:
                return "same"
            versions.record(locked, raw_sha256, observation.change, SYSTEM, "fetched", self.now)
            return "changed"


def _confirmed(source: Source, first: Observation, second: Observation) -> Observation:
    """What two fetches, seconds apart, show together."""
    if not second.change:
        return replace(second, not_found=first.not_found and second.not_found)
    if listing := listings.confirm(source, first, second):
        return listing
    agree = first.change and first.change_sha256 == second.change_sha256
    return baselines.compare_document(source, second) if agree else Observation(raw=second.raw, error=UNSTABLE)


def _copy_of_reply(source: Source, observation: Observation, storing: ExitStack) -> str:
    """The hash of a stored copy of this very reply, or "" if none is kept.

    An outage stores one for each reason and each check that someone asks for, since a challenge page with a nonce in
    it would otherwise add a file on every check.
    """
    if observation.raw is None or not (observation.change or observation.error):
        return ""
    if not observation.change and erasures.find(source.team_id, hashlib.sha256(observation.raw).hexdigest()):
        return ""
    was_asked_for = source.reread_at > source.checked_at  # an outage sets them equal, and `check_soon` moves the first
    if observation.change or observation.error != source.outage_reason or was_asked_for:
        return storing.enter_context(files.storing([observation.raw])).sha256
    return source.outage_sha256 if hashlib.sha256(observation.raw).hexdigest() == source.outage_sha256 else ""


def _was_requested_again(source: Source, due_at: datetime) -> bool:
    """Whether someone asked for a check while this one ran. If so the source stays due: this fetch may predate that."""
    return due_at != source.due_at


def _record_gaps(last_reads: dict[int, datetime], now: datetime) -> None:
    ReadGap.objects.bulk_create(
        ReadGap(source_id=source_id, last_read_at=read_at, next_read_at=now)
        for source_id, read_at in last_reads.items()
        if now - read_at >= ReadGap.MIN_LENGTH or is_ahead(read_at, now)  # either may have paused a gate
    )


def _record_read(source: Source, now: datetime) -> None:
    _record_gaps({source.pk: source.read_at}, now)
    had_outage = source.outage_since is not None
    source.read_at = now
    source.read_mac = read_times.mac(source.pk, source.url, now)
    source.end_outage()
    source.save()
    if had_outage:
        versions.log(source, SYSTEM, "readable", f"Source “{source.name}” can be read again", now)


def _record_outage(source: Source, observation: Observation, raw_sha256: str, now: datetime) -> None:
    reason, begins = observation.error, source.outage_since is None
    if asks := observation.not_found and not source.not_found:
        source.not_found = NotFound.ASKED
    source.outage_reason, source.outage_sha256 = reason, raw_sha256
    source.outage_since = source.outage_since or now
    source.reread_at = now  # a 304 must not end the outage
    source.save()
    if begins or asks:
        text = f"Source “{source.name}” cannot be read. {reason}"
        if asks:
            text = f"{source.model} is not found: withdrawn, or access lost? Answer on the source “{source.name}”."
        path = source.get_absolute_url()
        cause = None if asks else SharedCause(f"They are all at {source.host}.")  # a question is not put in a digest
        told = Roster(source.team_id).source_minders(source.owner_id)
        news = News(source.team_id, Event.UNREADABLE, text, path, told, {"title": source.name}, cause)
        announce_news(now, news)
        versions.log(source, SYSTEM, "unreadable", text, now)
