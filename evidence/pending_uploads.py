"""Files on their way into the library: a large one waits for the worker, one that may hold a key for its owner."""

import io
import os
import shutil
import time
import uuid
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, BinaryIO

from celery import current_app
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.dispatch import Signal

from boundary.files import OWNER_ONLY, sync_folder
from evidence import disk_space, key_search, library
from evidence.models import PendingUpload
from fieldkit.documents import BadFileError
from fieldkit.files.parsing import MB
from ledger import chain
from teams.models import Member

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

State = PendingUpload.State
LARGE_BYTES = 4 * MB
SILENCE = timedelta(minutes=2)  # after which a worker is taken to have stopped
# A file may be what stops the worker, or the worker may be in trouble of its own. So tries slow down before they end.
QUICK_TRIES, LONG_SILENCE, MOST_TRIES = 3, timedelta(hours=1), 12
PASSES = 3  # over a file: to search it, to read it and to store it
REPORT_SECONDS = 1

# A file that is bound for a slot is now in the library. Sent outside any transaction.
ready = Signal()


def take(
    member: Member, name: str, file: BinaryIO, now: datetime, place: str = "", slot: str = "", *, listed: bool = True
) -> PendingUpload:
    """Add a small file to the library at once, or set it aside. Call it outside any transaction.

    Unless `listed`, only one that was set aside is saved, and the caller shows what became of any other.
    """
    name = library.tidy_name(name) or "unnamed"
    arrival = PendingUpload(team=member.team, name=name, size=0, place=place, slot=slot, added_by=member, added_at=now)
    try:
        arrival.size = library.size_of(file)
    except BadFileError as refusal:
        arrival.state, arrival.refusal = State.REFUSED, str(refusal)
    else:
        arrival.state = State.READING
        if key_search.extent(file) <= LARGE_BYTES:
            _add(arrival, file, now)
    if arrival.state in (State.READING, State.HELD):
        _set_aside(arrival, file)
    elif listed:
        arrival.save()
    if arrival.state == State.READING:
        _nudge()
    return arrival


def _add(arrival: PendingUpload, file: BinaryIO, now: datetime) -> None:
    try:
        arrival.evidence = library.add_file(arrival.added_by, arrival.name, file, now, no_secret=arrival.no_secret)
        arrival.state = State.READ
    except library.KeyFoundError as held:
        arrival.state, arrival.sightings = State.HELD, held.sightings
    except BadFileError as refusal:
        arrival.state, arrival.refusal = State.REFUSED, str(refusal)


def _set_aside(arrival: PendingUpload, file: BinaryIO) -> None:
    """Keep both the bytes and the row, or neither."""
    arrival.spool = uuid.uuid4().hex
    PendingUpload.folder().mkdir(OWNER_ONLY, exist_ok=True)
    file.seek(0)
    try:
        with arrival.path.open("xb") as spool:
            shutil.copyfileobj(file, spool, MB)
            spool.flush()
            os.fsync(spool.fileno())
        sync_folder(PendingUpload.folder())
        arrival.save()
    except Exception:
        arrival.path.unlink(missing_ok=True)
        raise


def _nudge() -> None:
    transaction.on_commit(lambda: current_app.send_task("evidence.tasks.read_waiting"), robust=True)


def unread(team_id: int) -> QuerySet[PendingUpload]:
    """Those that are being read, held or refused."""
    return PendingUpload.objects.filter(team=team_id, evidence=None).select_related("added_by__user").order_by("pk")


def under_way(team_id: int) -> QuerySet[PendingUpload]:
    """Those that will move on by themselves."""
    return PendingUpload.objects.filter(Q(state=State.READING) | Q(state=State.READ) & ~Q(slot=""), team=team_id)


def clear_leftovers() -> None:
    """Delete what killed processes left: half-written files, and bytes set aside that no arrival waits with."""
    spools = list(PendingUpload.folder().glob("*"))
    waiting = set(PendingUpload.objects.filter(state__in=[State.READING, State.HELD]).values_list("spool", flat=True))
    disk_space.clear([*disk_space.half_written(), *(path for path in spools if path.name not in waiting)])


def read_waiting(clock: Callable[[], datetime]) -> None:
    """Read each file that waits for a worker, or whose worker has stopped."""
    for pk in _unclaimed(clock()).order_by("size").values_list("pk", flat=True):
        _read(pk, clock)


def _unclaimed(now: datetime) -> QuerySet[PendingUpload]:
    stopped = Q(worked_at__lt=now - SILENCE, tries__lt=QUICK_TRIES) | Q(worked_at__lt=now - LONG_SILENCE)
    return PendingUpload.objects.filter(Q(worked_at=None) | stopped, state=State.READING)


def _read(pk: int, clock: Callable[[], datetime]) -> None:
    """Read a file that was set aside, unless someone else is doing so."""
    if not _unclaimed(clock()).filter(pk=pk).update(worked_at=clock(), tries=F("tries") + 1):
        return
    row = PendingUpload.objects.filter(pk=pk, state=State.READING)
    arrival = row.get()

    def report(read_bytes: int) -> None:
        row.update(percent=min(99, 1 + 100 * read_bytes // (PASSES * arrival.size)), worked_at=clock())

    if arrival.tries > MOST_TRIES:
        arrival.state, arrival.refusal = State.REFUSED, f"The worker stopped each of the {MOST_TRIES} times it read it."
    elif not arrival.path.exists():
        arrival.state, arrival.refusal = State.REFUSED, "It was lost before it was read. Upload it again."
    else:
        try:
            with io.BufferedReader(_Followed(arrival.path, report)) as file:
                _add(arrival, file, clock())
        except Exception as error:
            if not disk_space.has_run_out(error):
                raise
            arrival.state, arrival.refusal = State.REFUSED, disk_space.FULL
    outcome = {name: getattr(arrival, name) for name in ("state", "evidence", "sightings", "refusal")}
    if not row.update(**outcome) or arrival.state == State.HELD:
        return
    arrival.path.unlink(missing_ok=True)
    _arrived(arrival)


def _arrived(arrival: PendingUpload) -> None:
    if arrival.evidence and not arrival.place:
        arrival.delete()
    elif arrival.evidence and arrival.slot:
        ready.send(PendingUpload)


class _Followed(io.FileIO):
    """A file that says, about once a second, how many bytes have been read from it."""

    def __init__(self, path: os.PathLike[str], report: Callable[[int], None]) -> None:
        super().__init__(path)
        self.report, self.count, self.due = report, 0, 0.0

    def readinto(self, buffer: "WriteableBuffer", /) -> int:
        count = super().readinto(buffer) or 0
        self.count += count
        if time.monotonic() >= self.due:
            self.report(self.count)
            self.due = time.monotonic() + REPORT_SECONDS
        return count


def release(member: Member, arrival: PendingUpload, now: datetime) -> None:
    """Take the owner's word that a held file holds no secret, and read it."""
    if arrival.added_by_id != member.pk:
        raise BadFileError(f"Only {arrival.added_by.name}, who brought this file, can say that it holds no secret.")
    with transaction.atomic():
        held = PendingUpload.objects.filter(pk=arrival.pk, state=State.HELD)
        if not held.update(state=State.READING, no_secret=True, worked_at=None, tries=0, percent=0):
            raise BadFileError("That file is not held back.")
        library.record_no_secret(member, arrival.name, arrival.sightings, now)
    if arrival.size > LARGE_BYTES:
        _nudge()
    else:
        _read(arrival.pk, lambda: now)


def delete(member: Member, arrival: PendingUpload, now: datetime) -> None:
    """Forget a file that was held back or refused. Its bytes are deleted."""
    with transaction.atomic():
        if not PendingUpload.objects.filter(pk=arrival.pk, state__in=[State.HELD, State.REFUSED]).delete()[0]:
            raise BadFileError("That file is not held back.")
        if arrival.state == State.HELD:
            said = f"Deleted {arrival.name}, which may have held an API key"
            chain.append(member.team_id, member.signed_as, "evidence.withheld", f"team:{member.team_id}", said, now)
        if arrival.spool:  # before the commit: a row without bytes can be deleted again, but not bytes without a row
            arrival.path.unlink(missing_ok=True)


def replace(member: Member, arrival: PendingUpload, name: str, file: BinaryIO, now: datetime) -> None:
    """Delete a file that was held back or refused, and send another where it was going."""
    delete(member, arrival, now)
    _arrived(take(member, name, file, now, arrival.place, arrival.slot))
