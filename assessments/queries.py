"""The queries behind the decisions list and other lists of assessments."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import Any

from django.db.models import Count, Exists, IntegerField, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Cast, Substr
from django.db.models.lookups import Exact

from assessments.models import (
    STANDING,
    WORKING,
    Assessment,
    Assignment,
    GateException,
    PinnedSource,
    Revision,
    Signature,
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


def assessments_with_pins(pins: Iterable[PinnedSource]) -> QuerySet[Assessment]:
    revisions = Revision.objects.filter(pk__in=[pin.revision_id for pin in pins])
    return _for_list(Assessment.objects.filter(pk__in=revisions.values("assessment"))).order_by("-pk")


def assessments_needing(member: Member, today: date, search: Search) -> QuerySet[Assessment]:
    """Those that wait for this member, longest waiting first. Each is annotated with `has_exception`."""
    needs = Q(pk__in=[])
    if member.is_reviewer:
        needs |= _needs_reviewer(member.pk)
    if member.is_lead:
        needs |= _needs_lead(member.pk, today)
    assessments = _for_list(_matching(member.team_id, search).filter(needs, attention_from__lte=today))
    has_exception = Exists(GateException.objects.filter(revision=OuterRef("decision")))
    return assessments.annotate(has_exception=has_exception).order_by("attention_from", "pk")


class RowCount(Subquery):
    template = "(SELECT COUNT(*) FROM (%(subquery)s) counted)"
    output_field = IntegerField()


def _none(rows: QuerySet[Any]) -> Q:
    """Like `~Exists(rows)`, which PostgreSQL would answer by reading every row that the member ever had."""
    return Q(Exact(RowCount(rows.values("pk")), 0))


def _needs_reviewer(member_id: int) -> Q:
    """A revision or a request for an exception that this reviewer can sign."""
    barred = Revision.barred.through.objects.filter(member=member_id)
    signed = Signature.objects.filter(revision=OuterRef("working"), member=member_id, void=False)
    requested = Revision.requested.through.objects.filter(revision=OuterRef("working"))
    is_asked = Exists(requested.filter(member=member_id)) | ~Exists(requested.filter(member__is_reviewer=True))
    review = Q(working_state=State.IN_REVIEW) & _none(barred.filter(revision=OuterRef("working"))) & _none(signed)
    requests = GateException.objects.filter(revision=OuterRef("decision"), signed_at=None).exclude(asker=member_id)
    exception = Q(Q(decision_state__in=STANDING), Exists(requests), _none(barred.filter(revision=OuterRef("decision"))))
    return Q(review, is_asked) | exception


def _needs_lead(member_id: int, today: date) -> Q:
    """An assessment of this lead's that needs fixing or renewing, or an unmet requirement assigned to them."""
    own = Q(owner=member_id) | Q(decision__submitted_by=member_id) | Q(working__submitted_by=member_id)
    in_trouble = Q(trouble_from__lte=today) & (own | Q(owner__is_lead=False))
    square = Substr("assessment__working__squares", Cast("requirement", IntegerField()), 1)
    unmet = Assignment.objects.alias(square=square).filter(member=member_id, square__in="gt")  # gaps, or to do
    return in_trouble | Q(working_state=State.DRAFT, pk__in=unmet.values("assessment"))
