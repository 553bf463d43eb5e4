"""Putting files that were dropped on an assessment in their places."""

import shutil
import tempfile
import zipfile
from collections.abc import Sequence
from datetime import datetime
from typing import Any, BinaryIO, cast

from celery import shared_task
from django.core.exceptions import PermissionDenied
from django.dispatch import receiver
from django.utils import timezone

from assessments import attachments, inventory
from assessments.changing import Refusal
from assessments.drafting import working_draft
from assessments.models import Assessment
from boundary import files
from checklists.content import RESULT_KINDS
from evidence import arrivals, library
from evidence.models import Arrival, Evidence
from formats.documents import Benchmark, Injection, Refused
from teams.models import Member

ANY_RESULT = "results"  # in place of a question: whichever kind of result the file holds
ONE_FILE_AN_ATTEMPT = ("AgentDojo", "Harbor")


def is_piece(evidence: Evidence) -> bool:
    """It is one of the files that a harness writes for each attempt, and not a whole run."""
    reading = evidence.reading
    if not isinstance(reading, Benchmark | Injection) or reading.format not in ONE_FILE_AN_ATTEMPT:
        return False
    return all(run.attempts <= 1 for run in reading.runs) and not evidence.name.lower().endswith(".zip")


def pool(member: Member, pieces: Sequence[Evidence], now: datetime) -> Evidence:
    """One zip of the pieces, read like any other, since only one file under a question counts."""
    distinct = {piece.sha256 for piece in pieces}
    if len(distinct) == 1:
        return pieces[0]
    name = f"{len(distinct):,} {pieces[0].reading.format} files.zip"
    with tempfile.TemporaryFile(dir=files.incoming()) as spool:
        with zipfile.ZipFile(spool, "w") as archive:
            for sha256 in sorted(distinct):
                entry = zipfile.ZipInfo(f"{sha256}/result.json")  # undated, so the same files make the same zip
                with files.open_stored(sha256) as stored, archive.open(entry, "w") as target:
                    shutil.copyfileobj(stored, target)
        try:
            return library.add_file(member, name, cast(BinaryIO, spool), now, no_secret=True)  # each was searched
        except Refused as refusal:
            raise Refusal(f"These {len(distinct):,} files cannot be counted together. {refusal}") from None


def set_down(member: Member, assessment: Assessment, evidence: Evidence, now: datetime) -> None:
    """Leave a file among the member's dropped files, for them to place."""
    Arrival.objects.create(
        team=member.team,
        name=evidence.name,
        size=evidence.size,
        state=Arrival.State.READ,
        place=assessment.subject,
        evidence=evidence,
        added_by=member,
        added_at=now,
    )


def attach_file(member: Member, assessment_id: int, slot: str, evidence: Evidence, now: datetime) -> None:
    """Attach a file by itself, under a question or as `ANY_RESULT`. One attempt of a run is no result."""
    if slot == ANY_RESULT and evidence.kind not in RESULT_KINDS:
        raise Refusal(f"{evidence.name} is no benchmark, injection run or drill ({evidence.summary}).")
    if is_piece(evidence):
        raise Refusal("It is part of a run, so it was not attached by itself. Send the run's files in one zip.")
    attachments.attach(member, assessment_id, evidence.kind if slot == ANY_RESULT else slot, evidence, now)


def land(now: datetime) -> None:
    """Attach each file that was dropped on a question and has since been read.

    One that cannot be attached is left among its owner's dropped files, with the reason.
    """
    bound = Arrival.objects.filter(state=Arrival.State.READ).exclude(slot="")
    for arrival in bound.select_related("evidence", "added_by__user").order_by("pk"):
        try:
            _land(arrival, now)
        except (Refusal, PermissionDenied) as refusal:
            bound.filter(pk=arrival.pk).update(slot="", refusal=str(refusal))
        else:
            bound.filter(pk=arrival.pk).delete()


def _land(arrival: Arrival, now: datetime) -> None:
    assessment = Assessment.objects.filter(team=arrival.team_id, pk=arrival.place.partition(":")[2]).first()
    assert arrival.evidence
    if assessment is None:
        raise Refusal("This assessment has been discarded.")
    if arrival.slot != "tools":
        attach_file(arrival.added_by, assessment.pk, arrival.slot, arrival.evidence, now)
    elif inventory.compare(working_draft(assessment).content, [arrival.evidence]).only_adds:
        inventory.import_tools(arrival.added_by, assessment.pk, [arrival.evidence], now)
    else:
        raise Refusal("It differs from the inventory, so you will see what it changes first.")


@shared_task
def land_waiting() -> None:
    land(timezone.now())


@receiver(arrivals.ready)
def land_at_once(**details: Any) -> None:
    land(timezone.now())
