"""What goes into an audit pack, for one decision or for a range of dates."""

import json
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from hashlib import sha256

from django.db.models import Count, Q, QuerySet
from django.template.loader import render_to_string

from assessments.dates import end_of_day
from assessments.models import Assessment, ChecklistVersion, GateAnswer, Revision
from assessments.services import bad_news
from fieldkit import seals
from fieldkit.errors import UserError
from fieldkit.verify import pack_layout
from ledger import chain
from ledger.models import Entry
from records.packs import registers
from records.packs.archive import DamagedPackError, Member, stored_chunks, stream
from teams import models as teams

MAX_DECISIONS = 5_000
MAX_NAME_BYTES = 120


@dataclass(frozen=True)
class Scope:
    words: str
    decisions: QuerySet[Revision]
    answers: QuerySet[GateAnswer]
    entries: Q  # of the ledger, beyond those about its assessments and their sources


def of_decision(decision: Revision) -> Scope:
    words = f"{decision.assessment.title}, revision {decision.number}"
    return Scope(words, Revision.objects.filter(pk=decision.pk), GateAnswer.objects.filter(revision=decision), Q())


def of_dates(team_id: int, first: date, last: date) -> Scope:
    """Every decision that was an assessment's latest at some time on those days, in UTC, and not yet revoked."""
    start, end = end_of_day(first - timedelta(1)), end_of_day(last)
    decisions = Revision.objects.filter(Q(ended_at=None) | Q(ended_at__gte=start), team=team_id, signed_at__lt=end)
    within = Q(at__gte=start, at__lt=end)
    return Scope(f"{first} to {last}", decisions, GateAnswer.objects.filter(within, team=team_id), within)


def safe_name(name: str) -> str:
    """One part of a path that unpacks on any system, in its own script and with its extension."""
    stem, dot, extension = re.sub(r'[\x00-\x1f\x7f-\x9f\u2028\u2029<>:"/\\|?*]', "_", name).strip(". ").rpartition(".")
    stem, extension = (stem, dot + extension) if dot and len(extension) < 12 else (stem + dot + extension, "")
    return (stem.encode()[:MAX_NAME_BYTES].decode(errors="ignore") or "file") + extension


def _folder(decision: Revision) -> str:
    frozen = decision.frozen
    assessment = f"{safe_name(frozen.system_slug)}/{safe_name(frozen.model)}-{decision.assessment_id}"
    return f"decisions/{assessment}/r{decision.number}"


def _each(decisions: QuerySet[Revision]) -> Iterator[Revision]:
    found = decisions.select_related("record", "seal").defer("content_json").prefetch_related("signatures")
    return found.order_by("pk").iterator(50)


def _stored_files(decision: Revision) -> dict[str, str]:
    """By hash, the name in the pack of each stored file that belongs to a decision."""
    record, content = getattr(decision, "record", None), decision.frozen.content
    if not (record and record.sha256):
        raise UserError(f"The PDF of {_folder(decision)} is not made yet. Try again in a moment.")
    held = [*content.attachments, *(removal.attachment for removal in content.removed if removal.failing)]
    exhibits = [exhibit for one in held for exhibit in (one, one.proof) if exhibit and exhibit.sha256]
    shown = [*decision.frozen.bad_news, *bad_news.shown_at_signing(decision)]
    exhibits += [news.exhibit for news in shown if news.exhibit and news.exhibit.sha256]
    return {
        **{pin.raw_sha256: f"sources/{pin.raw_sha256}/{safe_name(key)}" for key, pin in content.pins.items()},
        **{exhibit.sha256: f"evidence/{exhibit.sha256}/{safe_name(exhibit.name)}" for exhibit in exhibits},
        record.sha256: f"{_folder(decision)}/{pack_layout.RECORD}",
    }


def export(member: teams.Member, scope: Scope, now: datetime) -> Iterator[bytes]:
    """Check everything that belongs in the pack, note the export in the ledger, and return the pack's bytes to come."""
    ids = list(scope.decisions.values_list("pk", flat=True)[: MAX_DECISIONS + 1])
    if not ids:
        raise UserError("No decision stood on those dates, so there is nothing to export.")
    if len(ids) > MAX_DECISIONS:
        raise UserError(f"A pack holds {MAX_DECISIONS:,} decisions at most. Choose fewer dates.")
    decisions, stored, subjects = Revision.objects.filter(pk__in=ids), dict[str, str](), set[str]()
    try:
        for decision in _each(decisions):
            if sha256(decision.frozen_json.encode()).hexdigest() != decision.sha256 or not hasattr(decision, "seal"):
                raise DamagedPackError(f"{_folder(decision)} no longer matches what was signed and sealed.")
            stored |= _stored_files(decision)
            subjects |= {f"source:{pin.source}" for pin in decision.frozen.content.pins.values()}
            subjects.add(f"assessment:{decision.assessment_id}")
        for hashed, name in stored.items():
            deque(stored_chunks(name, hashed), maxlen=0)
    except DamagedPackError as error:
        raise UserError(f"{error} No pack was made. Tell whoever runs this server.") from None

    team = member.team
    noted = chain.append(
        team.pk, member.signed_as, "pack.exported", f"team:{team.pk}", f"Exported an audit pack: {scope.words}", now
    )
    # By their ids, or SQLite reads the whole ledger to have them in order.
    wanted = Entry.objects.filter(scope.entries | Q(subject__in=subjects), team_id=team.pk).values("pk")
    entries = Entry.objects.filter(pk__in=wanted, sequence__lte=noted.sequence)
    about = pack_layout.Pack(
        team=team.name, scope=scope.words, decisions=len(ids), exported_by=member.signed_as, exported_at=now
    )
    return stream(_members(about, decisions, stored, scope.answers, entries), about)


def _members(
    about: pack_layout.Pack,
    decisions: QuerySet[Revision],
    stored: dict[str, str],
    answers: QuerySet[GateAnswer],
    entries: QuerySet[Entry],
) -> Iterator[Member]:
    yield Member("README.txt", [render_to_string("records/pack_readme.txt", {"about": about}).encode()])
    asked = dict(GateAnswer.objects.filter(revision__in=decisions).values_list("revision").annotate(Count("pk")))
    register = []
    for decision in _each(decisions):
        folder = _folder(decision)
        register.append(registers.register_row(decision, asked.get(decision.pk, 0), folder))
        yield Member(f"{folder}/{seals.REVISION}", [decision.frozen_json.encode()])
        yield Member(f"{folder}/{seals.BUNDLE}", [decision.seal.bundle_json.encode()])
    yield Member("register.csv", registers.as_csv(registers.REGISTER, register))
    for checklist in ChecklistVersion.objects.filter(pk__in=decisions.values("checklist_version")):
        yield Member(f"checklists/{checklist.sha256}.yaml", [checklist.text.encode()])
    for hashed, name in stored.items():
        yield Member(name, stored_chunks(name, hashed), compress=False)
    lines = (chain.body(entry) | {"hash": entry.hash} for entry in entries.order_by("sequence").iterator())
    yield Member("ledger.jsonl", (json.dumps(line, ensure_ascii=False).encode() + b"\n" for line in lines))
    yield Member("gate/answers.csv", registers.gate_answers(answers))
    yield Member("gate/exceptions.csv", registers.exceptions(decisions, about.exported_at))
    assessments = Assessment.objects.filter(pk__in=decisions.values("assessment"))
    yield Member("gate/periods.csv", registers.gate_periods(assessments, about.exported_at))
