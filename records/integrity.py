"""Finding damage to the ledger, seals, prompts and stored files: all at once, or daily in short slices."""

import errno
import hashlib
import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache, partial
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet
from django.urls import reverse

from assessments.models import CoveredBuild, Prompt, Revision
from boundary import files
from evidence.models import Evidence
from fieldkit import seals
from fieldkit.builds import build_hash, prompt_hash
from ledger import chain, keys
from outbox.announcements import News, announce_news
from outbox.events import Event
from records.models import Damage, Inspection, Record
from teams.models import Member, Team
from watches.models import Source, Version

CHECK_EVERY = timedelta(days=1)
MAX_SLICE = timedelta(seconds=5)
CLAIM_TIMEOUT = timedelta(minutes=15)  # a slice that takes longer has lost its worker, and is run again
BATCH_SIZE = 50
# Any other error, such as a bucket that does not answer, says nothing about the file.
DAMAGE_ERRNOS = (errno.EIO, errno.EACCES, errno.EISDIR, errno.ENOTDIR, errno.EBADMSG)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fault:
    team_id: int
    key: str  # the same each time that it is found
    text: str


RowFaults = Iterator[tuple[int, Fault | None]]  # each row's id, and what is wrong with it


@dataclass(frozen=True)
class FileColumn:
    """A database column that holds the hashes of stored files."""

    model: type[Any]
    column: str
    team: str  # the lookup from a row to its team
    name: str  # the lookup to the name that goes into `wording`
    wording: str

    def rows(self, after: int = 0) -> Iterator[tuple[int, int, str, str]]:
        """Each row's id, team, hash and description."""
        rows = self.model.objects.exclude(**{self.column: ""})
        for pk, team_id, sha256, name in _in_batches(rows, after, self.team, self.column, self.name):
            yield pk, team_id, sha256, self.wording.format(name)


FILE_COLUMNS = {
    "evidence": FileColumn(Evidence, "sha256", "team", "name", "The evidence “{}”"),
    "versions": FileColumn(Version, "raw_sha256", "source__team", "source__name", "A version of the source “{}”"),
    "outages": FileColumn(Source, "outage_sha256", "team", "name", "The last answer from the source “{}”"),
    "records": FileColumn(
        Record, "sha256", "revision__assessment__team", "revision__assessment__system__name", "A record of {}"
    ),
}


def _in_batches(rows: QuerySet[Any], after: int, *columns: str) -> Iterator[Any]:
    """Yield the id and `columns` of each row after the id `after`. No cursor stays open between batches."""
    while batch := list(rows.filter(pk__gt=after).order_by("pk").values_list("pk", *columns)[:BATCH_SIZE]):
        yield from batch
        after = batch[-1][0]


def _check_chains(after: int) -> RowFaults:
    for (pk,) in _in_batches(Team.objects.all(), after):
        result = chain.verify_chain(pk)
        fault = Fault(pk, f"chain:{result.entries}", f"The ledger's chain is broken. {result.fault}")
        yield pk, None if result.intact else fault


def _check_revisions(after: int) -> RowFaults:
    names = ("assessment__team", "assessment__system__name", "assessment__model", "number")
    signed = Revision.objects.exclude(signed_at=None)
    rows = _in_batches(signed, after, *names, "sha256", "frozen_json", "seal__bundle_json")
    public_keys = lru_cache(_public_keys)
    for pk, team_id, system, model, number, sha256, frozen_json, bundle_json in rows:
        frozen = frozen_json.encode()
        if hashlib.sha256(frozen).hexdigest() != sha256:
            trouble = "was changed after it was signed."
        else:
            trouble = _seal_problem(bundle_json, public_keys, partial(_open_decision, frozen))
        text = f"Revision {number} of {system} on {model} {trouble}"
        yield pk, Fault(team_id, f"revision:{pk}", text) if trouble else None


def _open_decision(frozen: bytes, bundle: bytes, keys_pem: bytes) -> None:
    seals.open_decision(bundle, frozen, keys_pem)


def _public_keys() -> bytes:
    if not Path(settings.DATA_DIR, keys.FILE).exists():  # `public_keys_pem` would create a key, and hide the loss
        raise keys.SigningKeyError
    return keys.public_keys_pem()


def _seal_problem(
    bundle_json: str | None, public_keys: Callable[[], bytes], check: Callable[[bytes, bytes], None]
) -> str:
    """`check` is given the bundle and the keys, and raises `NotVerified`."""
    if bundle_json is None:
        return "has lost its seal."
    try:
        check(bundle_json.encode(), public_keys())
    except seals.NotVerified as error:
        return f"is not verified. {error}"
    except keys.SigningKeyError:
        return "is not verified. The server's signing key is lost or damaged."
    return ""


def _check_admissions(after: int) -> RowFaults:
    names = ("decision__team", "decision__assessment__system__name", "decision__assessment__model", "build")
    read_by_gate = ("decision__sha256", "build__tools", "prompts_sha256")
    admitted = CoveredBuild.objects.filter(kept_until=None)
    rows = _in_batches(admitted, after, *names, *read_by_gate, "admission__bundle_json")
    public_keys = lru_cache(_public_keys)
    for pk, team_id, system, model, build, decision, tools, prompts_sha256, bundle_json in rows:
        stored = {build, build_hash(tools or (), prompts_sha256)}
        trouble = _seal_problem(bundle_json, public_keys, partial(_open_admission, decision, stored))
        text = f"The admission of build {build[:12]} for {system} on {model} {trouble}"
        yield pk, Fault(team_id, f"admission:{pk}", text) if trouble else None


def _open_admission(decision: str, stored_builds: set[str], bundle: bytes, keys_pem: bytes) -> None:
    """`stored_builds` holds the build's fingerprint as it is stored, and as it follows from its stored parts."""
    sealed = seals.open_bundle(bundle, keys_pem, seals.SealedAdmission).predicate
    if (decision, stored_builds) != (sealed.decision, {sealed.build}):
        raise seals.NotVerified("The build or the decision is not the one that the seal names.")


def _check_prompts(after: int) -> RowFaults:
    for pk, team_id, sha256, text in _in_batches(Prompt.objects.all(), after, "team", "sha256", "text"):
        fault = Fault(team_id, f"prompt:{pk}", describe_file_problem("A prompt", sha256, "was changed"))
        yield pk, None if prompt_hash(text) == sha256 else fault


def file_problem(sha256: str, use: Callable[[IO[bytes]], None] = lambda file: None) -> str:
    """What is wrong with a stored file, as the end of a sentence, or "". An intact file is passed to `use`."""
    try:
        file = files.open_verified(sha256)
    except files.DamagedFileError as error:
        return str(error)
    except OSError as error:
        if error.errno not in DAMAGE_ERRNOS:
            raise
        return f"cannot be read ({error.strerror})"
    with file:
        use(file)
    return ""


def describe_file_problem(description: str, sha256: str, trouble: str) -> str:
    return f"{description} {trouble}. It was stored as {sha256}."


def _check_files(column: FileColumn, after: int) -> RowFaults:
    trouble_of = lru_cache(1024)(file_problem)  # many rows can name one file
    for pk, team_id, sha256, description in column.rows(after):
        trouble = trouble_of(sha256)
        text = describe_file_problem(description, sha256, trouble)
        yield pk, Fault(team_id, f"file:{sha256}", text) if trouble else None


DATABASE_CHECKS = {
    "chains": _check_chains,
    "revisions": _check_revisions,
    "admissions": _check_admissions,
    "prompts": _check_prompts,
}
CHECKS: dict[str, Callable[[int], RowFaults]] = {
    **DATABASE_CHECKS,
    **{name: partial(_check_files, column) for name, column in FILE_COLUMNS.items()},
}


def faults(*, in_files: bool) -> Iterator[str]:
    """Check everything now, and write nothing."""
    for part in (CHECKS if in_files else DATABASE_CHECKS).values():
        yield from (fault.text for _, fault in part(0) if fault)


def is_due(now: datetime) -> bool:
    return not Inspection.objects.filter(due_at__gt=now).exists()


def run_slice(clock: Callable[[], datetime]) -> None:
    """Run the next slice of the daily check, unless it is not due or another worker has it."""
    began = clock()
    inspection = _claim(began)
    if inspection is None:
        return
    new_faults = []
    names = list(CHECKS)
    for name in names[names.index(inspection.part) :]:
        for pk, fault in CHECKS[name](inspection.position if name == inspection.part else 0):
            if fault:
                new_faults.append(fault)
            if (now := clock()) - began >= MAX_SLICE:
                _save_progress(inspection, new_faults, name, pk, now)
                return
    _save_progress(inspection, new_faults, "", 0, clock())


@transaction.atomic
def _claim(now: datetime) -> Inspection | None:
    inspection, _ = Inspection.objects.select_for_update().get_or_create(
        pk=1, defaults={"started_at": now, "due_at": now}
    )
    if inspection.due_at > now:
        return None
    if inspection.part not in CHECKS:
        inspection.started_at = now
        inspection.part = next(iter(CHECKS))
        inspection.position = 0
    inspection.due_at = now + CLAIM_TIMEOUT
    inspection.save()
    return inspection


@transaction.atomic
def _save_progress(claimed: Inspection, new_faults: list[Fault], part: str, position: int, now: datetime) -> None:
    """Store where the check has got to and what it found, and announce new damage. An empty `part` means done."""
    still_ours = Inspection.objects.filter(due_at=claimed.due_at, part=claimed.part, position=claimed.position)
    timing = {"due_at": now} if part else {"due_at": claimed.started_at + CHECK_EVERY, "finished_at": now}
    if not still_ours.update(part=part, position=position, **timing):
        return
    for fault in new_faults:
        seen = {"text": fault.text, "seen_at": now}
        _, is_new = Damage.objects.update_or_create(
            team_id=fault.team_id, key=fault.key, defaults=seen, create_defaults=seen | {"found_at": now}
        )
        if is_new:
            logger.error("Damage in team %s: %s", fault.team_id, fault.text)
    untold = Damage.objects.filter(told_at=None)
    if part:  # announce a team's first damage now and the rest at the end, so that a lost disk is only two notices
        untold = untold.exclude(team__in=Damage.objects.filter(told_at__gte=claimed.started_at).values("team"))
    else:
        Damage.objects.filter(seen_at__lt=claimed.started_at).delete()
    for team_id in set(untold.values_list("team", flat=True)):
        _announce_damage(team_id, now)


def _announce_damage(team_id: int, now: datetime) -> None:
    untold = Damage.objects.filter(team=team_id, told_at=None)
    first = untold.earliest("pk")
    more = untold.update(told_at=now) - 1
    members = Member.objects.filter(Q(is_admin=True) | Q(is_auditor=True), team=team_id, is_active=True)
    news = f"The daily check found damage. {first.text}" + (f" It found {more:,} more." if more else "")
    announce_news(now, News(team_id, Event.DAMAGED, news, reverse("ledger"), set(members.values_list("pk", flat=True))))
