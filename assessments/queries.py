"""The queries behind the decisions list and other lists of assessments."""

from collections import Counter
from dataclasses import dataclass
from datetime import date

from django.db.models import BooleanField, Count, Q, QuerySet
from django.db.models.expressions import RawSQL

from assessments.models import (
    WORKING,
    Assessment,
    State,
)
from teams.models import Member


@dataclass(frozen=True)
class StateFilter:
    """A tab of the list: the states of decision and working revision that it includes. "" means there is none."""

    label: str
    decisions: tuple[str, ...] = ("", State.IN_FORCE, State.REOPENED, State.REVOKED)
    workings: tuple[str, ...] = ("", *WORKING)


FILTERS = {
    "in_force": StateFilter("In force", decisions=(State.IN_FORCE,)),
    "reopened": StateFilter("Re-opened", decisions=(State.REOPENED,)),
    "in_review": StateFilter("In review", workings=(State.IN_REVIEW,)),
    "draft": StateFilter("Drafts", decisions=("", State.IN_FORCE, State.REVOKED), workings=(State.DRAFT,)),
    "revoked": StateFilter("Revoked", decisions=(State.REVOKED,)),
}

# What a list shows of a revision, and what `validity.load_standings` reads.
REVISION_FIELDS = (
    "number",
    "state",
    "outcome",
    "note",
    "squares",
    "ceiling",
    "valid_until",
    "valid_reason",
    "independent",
    "returned",
    "paused_at",
    "ended_at",
    "revocation",
)


@dataclass(frozen=True)
class Search:
    words: tuple[str, ...] = ()
    outcome: str = ""
    show: str = ""  # one of FILTERS, or "mine"


def _for_list(assessments: QuerySet[Assessment]) -> QuerySet[Assessment]:
    """Join the system and both live revisions, without the revisions' large JSON columns."""
    fields = [f"{revision}__{name}" for revision in ("decision", "working") for name in REVISION_FIELDS]
    return assessments.select_related("system", "decision", "working").only("model", "system__name", *fields)


def _matching(team_id: int, search: Search) -> QuerySet[Assessment]:
    assessments = Assessment.objects.filter(*(Q(words__contains=word) for word in search.words), team=team_id)
    return assessments.filter(outcome=search.outcome) if search.outcome else assessments


def search_assessments(team_id: int, search: Search) -> QuerySet[Assessment]:
    """The last changed come first."""
    assessments = _matching(team_id, search)
    if tab := FILTERS.get(search.show):
        assessments = assessments.filter(decision_state__in=tab.decisions, working_state__in=tab.workings)
    return _for_list(assessments).order_by("-updated_at", "-pk")


def count_by_filter(team_id: int, search: Search) -> Counter[str]:
    """How many match the search under each of `FILTERS`, and under "" in all."""
    counts: Counter[str] = Counter()
    states = _matching(team_id, search).values_list("decision_state", "working_state")
    for decision_state, working_state, count in states.annotate(Count("pk")):
        counts[""] += count
        for key, tab in FILTERS.items():
            if decision_state in tab.decisions and working_state in tab.workings:
                counts[key] += count
    return counts


# The home page runs these two conditions. They are SQL because the ORM takes longer to build them than the rest of the
# page's queries take to run. `COUNT(*) = 0` stands for NOT EXISTS, which PostgreSQL would answer by reading every row
# that the member ever had. `assessments_hotfix` is the table of `GateException`.

# A revision that this reviewer may sign, if they were asked or nobody who was is left to sign it; or someone else's
# request for an exception.
NEEDS_REVIEWER = """
    working_state = 'in_review'
    AND (SELECT COUNT(*) FROM assessments_revision_barred WHERE revision_id = working_id AND member_id = me.id) = 0
    AND (
        SELECT COUNT(*) FROM assessments_signature WHERE revision_id = working_id AND member_id = me.id AND NOT void
    ) = 0
    AND (
        EXISTS (SELECT 1 FROM assessments_revision_requested WHERE revision_id = working_id AND member_id = me.id)
        OR NOT EXISTS (
            SELECT 1 FROM assessments_revision_requested JOIN teams_member asked ON asked.id = member_id
            WHERE revision_id = working_id AND asked.is_reviewer AND (
                SELECT COUNT(*) FROM assessments_signature
                WHERE revision_id = working_id AND member_id = asked.id AND NOT void
            ) = 0
        )
    )
    OR decision_state IN ('in_force', 'reopened')
    AND EXISTS (
        SELECT 1 FROM assessments_hotfix WHERE revision_id = decision_id AND signed_at IS NULL AND asker_id != me.id
    )
    AND (SELECT COUNT(*) FROM assessments_revision_barred WHERE revision_id = decision_id AND member_id = me.id) = 0
"""
# An assessment of this lead's that needs fixing or renewing, or a requirement assigned to them with gaps or work to do.
NEEDS_LEAD = """
    trouble_from <= %s AND (
        owner_id = me.id
        OR EXISTS (SELECT 1 FROM teams_member WHERE id = owner_id AND NOT is_lead)
        OR EXISTS (SELECT 1 FROM assessments_revision WHERE id IN (decision_id, working_id) AND submitted_by_id = me.id)
    )
    OR working_state = 'draft' AND EXISTS (
        SELECT 1 FROM assessments_assignment task JOIN assessments_revision draft ON draft.id = working_id
        WHERE task.assessment_id = assessments_assessment.id AND task.member_id = me.id
        AND SUBSTR(draft.squares, task.requirement, 1) IN ('g', 't')
    )
"""
NEEDS_MEMBER = f"""EXISTS (
    SELECT 1 FROM teams_member me
    WHERE me.id = %s AND (me.is_reviewer AND ({NEEDS_REVIEWER}) OR me.is_lead AND ({NEEDS_LEAD}))
)"""
HAS_EXCEPTION = "EXISTS (SELECT 1 FROM assessments_hotfix WHERE revision_id = decision_id)"


def assessments_needing(member: Member, today: date, search: Search) -> QuerySet[Assessment]:
    """Those that wait for this member, longest waiting first. Each is annotated with `has_exception`."""
    needs = RawSQL(NEEDS_MEMBER, (member.pk, today), BooleanField())
    assessments = _for_list(_matching(member.team_id, search).filter(needs, attention_from__lte=today))
    return assessments.annotate(has_exception=RawSQL(HAS_EXCEPTION, ())).order_by("attention_from", "pk")
