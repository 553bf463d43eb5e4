"""What every change to an assessment shares: its lock, its refusals and its ledger entry.

Locks are taken in one order: assessments by id, then sources by id or the team, then one team's ledger head. A row
that others refer to is locked with `no_key`, because PostgreSQL checks references at commit, with the head held.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, time, timedelta

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet

from assessments.models import Assessment, Revision, State
from boundary.queries import prepared
from ledger import chain
from teams.access import require
from teams.models import Member, Role

LONGEST_TEXT = 10_000
SOON = timedelta(14)  # how long before its end a decision is listed as needing its owner


class Refusal(Exception):
    """The change cannot be made. The message says why, for the person who asked."""


def _whole(assessments: QuerySet[Assessment]) -> QuerySet[Assessment]:
    return assessments.select_related("system", "decision", "working").defer("decision__content_json")


def _linked(found: list[Assessment]) -> list[Assessment]:
    for assessment in found:
        for revision in filter(None, [assessment.decision, assessment.working]):
            revision.assessment = assessment
    return found


def with_revisions(assessments: QuerySet[Assessment]) -> list[Assessment]:
    """The assessments with their systems and both live revisions, in one query."""
    return _linked(list(_whole(assessments)))


@prepared
def _by_id(ids: tuple[int, ...]) -> QuerySet[Assessment]:
    return _whole(Assessment.objects.filter(pk__in=ids)).order_by("pk")


@prepared
def _lock(ids: tuple[int, ...]) -> QuerySet[Assessment, tuple[int]]:
    return Assessment.objects.filter(pk__in=ids).order_by("pk").select_for_update(no_key=True).values_list("pk")


def find(assessment_id: int) -> Assessment | None:
    """One assessment `with_revisions`, of whichever team."""
    return next(iter(_linked(_by_id((assessment_id,)))), None)


@contextmanager
def locked(assessment_ids: Collection[int]) -> Iterator[list[Assessment]]:
    """A transaction that holds those of the assessments that still exist, freshly read."""
    with transaction.atomic():
        # Read after the lock is held: PostgreSQL would pair a row that it waited for with joined rows from before.
        if transaction.get_connection().features.has_select_for_update:
            _lock(tuple(assessment_ids))
        yield _linked(_by_id(tuple(assessment_ids)))


@contextmanager
def locked_by(member: Member, assessment_id: int, *roles: Role) -> Iterator[Assessment]:
    """One assessment `locked`, for a member of its team who holds one of the roles."""
    require(member, *roles)
    with locked([assessment_id]) as held:
        if not held:
            raise Refusal("This assessment has been discarded.")
        require_team(member, held[0])
        yield held[0]


@contextmanager
def system_locked_by(member: Member, assessment_id: int, *roles: Role) -> Iterator[tuple[Assessment, list[Assessment]]]:
    """Like `locked_by`, with every assessment of its system locked too. Yields it, and then the others."""
    require(member, *roles)
    ids = Assessment.objects.filter(system__assessments=assessment_id).values_list("pk", flat=True)
    with locked(list(ids)) as held:
        assessment = next((found for found in held if found.pk == assessment_id), None)
        if assessment is None:
            raise Refusal("This assessment has been discarded.")
        require_team(member, assessment)
        yield assessment, [other for other in held if other != assessment]


def require_team(member: Member, assessment: Assessment) -> None:
    if assessment.team_id != member.team_id:
        raise PermissionDenied("This assessment belongs to another team.")


def given(text: str, if_blank: str, longest: int = LONGEST_TEXT) -> str:
    """Text that a change cannot do without, trimmed."""
    text = text.strip()
    if not text:
        raise Refusal(if_blank)
    if len(text) > longest:
        raise Refusal(f"That is {len(text):,} characters long; the limit is {longest:,}.")
    return text


def record(
    assessment: Assessment, actor: Member | None, action: str, summary: str, now: datetime, **data: str | int | None
) -> None:
    """Finish a change: note the assessment's new state, and write the ledger entry. No actor means Readygate."""
    listed = _for_lists(assessment, now.astimezone(UTC).date())
    changed = {name: value for name, value in listed.items() if getattr(assessment, name) != value}
    vars(assessment).update(changed, updated_at=now, changes=assessment.changes + 1)
    assessment.save(update_fields=["decision", "working", "assigned", "updated_at", "changes", *changed])
    name = actor.signed_as if actor else chain.SYSTEM
    chain.append(assessment.team_id, name, action, assessment.subject, summary, now, title=assessment.title, **data)


def _for_lists(assessment: Assessment, today: date) -> dict[str, object]:
    decision, working = assessment.decision, assessment.working
    since = min(assessment.attention_from or today, today)
    in_review = bool(working and working.state == State.IN_REVIEW)
    trouble = None
    paused = bool(decision and decision.state == State.IN_FORCE and decision.paused_at)
    reopened = bool(decision and decision.state == State.REOPENED)
    if paused or (not in_review and (reopened or (working and working.returned))):
        trouble = since
    elif not in_review and decision and decision.state == State.IN_FORCE and decision.valid_until:
        trouble = decision.valid_until - SOON
    return {
        "decision_state": decision.state if decision else "",
        "working_state": working.state if working else "",
        "outcome": decision.outcome if decision else "",
        "words": f"{assessment.system.name} {assessment.model}".casefold(),
        "trouble_from": trouble,
        "attention_from": since if in_review or (working and assessment.assigned) else trouble,
    }


def owners(revision: Revision) -> set[int]:
    return {revision.assessment.owner_id, *filter(None, [revision.submitted_by_id])}


def owners_and_signers(revision: Revision) -> set[int]:
    return owners(revision) | {signature.member_id for signature in revision.signatures.all() if not signature.void}


def end_of(day: date) -> datetime:
    """The first moment at which something valid until `day` no longer is."""
    return datetime.combine(day + timedelta(1), time.min, UTC)
