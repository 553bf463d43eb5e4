"""What every change to an assessment shares: its lock, its refusals and its ledger entry.

Locks are taken in one order: assessments by id, then sources by id or the team, then one team's ledger head. A row
that others refer to is locked with `no_key`, because PostgreSQL checks references at commit, with the head held.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet

from assessments.models import Assessment
from boundary.queries import prepared
from fieldkit.errors import UserError
from teams.access import require
from teams.models import Member, Role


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


def find_assessment(assessment_id: int) -> Assessment | None:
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
            raise UserError("This assessment has been discarded.")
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
            raise UserError("This assessment has been discarded.")
        require_team(member, assessment)
        yield assessment, [other for other in held if other != assessment]


def require_team(member: Member, assessment: Assessment) -> None:
    if assessment.team_id != member.team_id:
        raise PermissionDenied("This assessment belongs to another team.")
