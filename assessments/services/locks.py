"""Loading assessments, and locking them for a change.

To avoid deadlocks, locks are always taken in this order: assessments by id; then sources by id, known tools by
fingerprint, members or the team; then the team's ledger head. Rows that others refer to are locked with `no_key`,
because PostgreSQL checks foreign keys at commit, while the ledger head is still locked.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet

from assessments.models import Assessment
from fieldkit.errors import UserError
from teams.access import require_role
from teams.models import Member, Role


def with_revisions(assessments: QuerySet[Assessment]) -> list[Assessment]:
    """The assessments with their systems, decisions and working revisions, in one query."""
    loaded = list(assessments.select_related("system", "decision", "working").defer("decision__content_json"))
    for assessment in loaded:
        for revision in filter(None, [assessment.decision, assessment.working]):
            revision.assessment = assessment
    return loaded


def find_assessment(assessment_id: int) -> Assessment | None:
    """One assessment, with its system and live revisions loaded. The caller checks its team."""
    return next(iter(with_revisions(Assessment.objects.filter(pk=assessment_id))), None)


@contextmanager
def locked(assessment_ids: Collection[int]) -> Iterator[list[Assessment]]:
    """Open a transaction, lock those of the assessments that still exist, and yield them freshly read."""
    assessments = Assessment.objects.filter(pk__in=assessment_ids)
    with transaction.atomic():
        # Lock first, then read: on PostgreSQL one joined query could return revisions as they were before the wait.
        # SQLite needs no lock, since its transaction already holds the whole database.
        if transaction.get_connection().features.has_select_for_update:
            list(assessments.order_by("pk").select_for_update(no_key=True).values_list("pk"))
        yield sorted(with_revisions(assessments), key=lambda assessment: assessment.pk)


@contextmanager
def locked_by(member: Member, assessment_id: int, *roles: Role) -> Iterator[Assessment]:
    """One assessment `locked`, for a member of its team who holds one of the roles."""
    require_role(member, *roles)
    with locked([assessment_id]) as assessments:
        yield _pick(member, assessments, assessment_id)


@contextmanager
def system_locked_by(member: Member, assessment_id: int, *roles: Role) -> Iterator[tuple[Assessment, list[Assessment]]]:
    """Like `locked_by`, but locks every assessment of its system. Yields the assessment and the others."""
    require_role(member, *roles)
    ids = Assessment.objects.filter(system__assessments=assessment_id).values_list("pk", flat=True)
    with locked(list(ids)) as assessments:
        assessment = _pick(member, assessments, assessment_id)
        yield assessment, [other for other in assessments if other != assessment]


def _pick(member: Member, assessments: list[Assessment], assessment_id: int) -> Assessment:
    for assessment in assessments:
        if assessment.pk == assessment_id:
            require_team(member, assessment)
            return assessment
    raise UserError("This assessment has been discarded.")


def require_team(member: Member, assessment: Assessment) -> None:
    if assessment.team_id != member.team_id:
        raise PermissionDenied("This assessment belongs to another team.")
