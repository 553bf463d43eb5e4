"""Rendering each signed revision's record once, and storing it."""

import logging
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q
from django.urls import reverse

from assessments.models import Revision
from assessments.services.notices import owners
from boundary import files
from ledger import chain
from records.models import Record
from records.pdf import record_data, rendering
from teams.notices import notify_members

BATCH_SIZE = 20  # so that a backlog does not keep a new signature's record waiting
RETRY_DELAYS = [timedelta(minutes=minutes) for minutes in (1, 2, 5, 15, 60)]  # after each attempt; the last repeats
ATTEMPTS_BEFORE_NOTICE = 3

logger = logging.getLogger(__name__)


def pending(now: datetime) -> list[int]:
    """The signed revisions whose record is due an attempt, newest first."""
    due = Revision.objects.filter(Q(record=None) | Q(record__retry_at__lte=now), signed_at__isnull=False)
    return list(due.order_by("-signed_at").values_list("pk", flat=True)[:BATCH_SIZE])


def store_record(revision_id: int, now: datetime) -> None:
    """Render and store a record, unless it is stored or not due. A failure is saved on the row, for a retry.

    Adds a ledger entry, or notifies the owners of repeated failures. Call it outside any transaction.
    """
    record = _claim(revision_id, now)
    if record is None:
        return
    revision = Revision.objects.select_related("assessment__system", "seal").defer("content_json").get(pk=revision_id)
    try:
        stored = files.store([rendering.render(record_data.signed(revision))])
    except Exception as error:
        logger.exception("Could not make the record of revision %s", revision_id)
        _mark_failed(record, revision, error)
    else:
        _mark_stored(record, revision, stored.sha256, now)


@transaction.atomic
def _claim(revision_id: int, now: datetime) -> Record | None:
    """Schedule the retry before this attempt starts, so that a render that kills its worker is also delayed."""
    record, _ = Record.objects.select_for_update().get_or_create(revision_id=revision_id, defaults={"retry_at": now})
    if record.retry_at is None or record.retry_at > now:
        return None
    record.retry_at = now + RETRY_DELAYS[min(record.attempts, len(RETRY_DELAYS) - 1)]
    record.attempts += 1
    record.save()
    return record


@transaction.atomic
def _mark_stored(record: Record, revision: Revision, sha256: str, now: datetime) -> None:
    if Record.objects.filter(pk=record.pk, sha256="").update(sha256=sha256, stored_at=now, retry_at=None, failure=""):
        assessment = revision.assessment
        chain.append_entry(
            assessment.team_id,
            chain.SYSTEM,
            "record.stored",
            assessment.subject,
            f"Stored the PDF of revision {revision.number}",
            now,
            title=assessment.title,
            revision=revision.number,
            pdf_sha256=sha256,
        )


@transaction.atomic
def _mark_failed(record: Record, revision: Revision, error: Exception) -> None:
    # The message itself can hold the server's paths, so it goes to the log alone.
    cause = getattr(error, "strerror", None) or type(error).__name__
    still_pending = Record.objects.filter(pk=record.pk, sha256="").update(failure=cause)
    if still_pending and record.attempts == ATTEMPTS_BEFORE_NOTICE:
        news = f"The record of {revision.assessment.title} keeps failing to render. The decision is not affected."
        notify_members(owners(revision), news, reverse("record", args=[revision.assessment_id, revision.number]))
