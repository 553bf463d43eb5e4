"""Finding assessments for lists, with what a row shows and without their revisions' documents."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, NamedTuple

from django.db.models import Exists, IntegerField, OuterRef, Q, QuerySet, Subquery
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
from assessments.services import validity
from assessments.services.causes import pin_states
from boundary.queries import prepared
from teams.models import Member, Team


class Filter(NamedTuple):
    label: str
    decisions: tuple[str, ...] = ("", State.IN_FORCE, State.REOPENED, State.REVOKED)  # the states that it takes
    workings: tuple[str, ...] = ("", *WORKING)


FILTERS = {
    "in_force": Filter("In force", decisions=(State.IN_FORCE,)),
    "reopened": Filter("Re-opened", decisions=(State.REOPENED,)),
    "in_review": Filter("In review", workings=(State.IN_REVIEW,)),
    "draft": Filter("Drafts", decisions=("", State.IN_FORCE, State.REVOKED), workings=(State.DRAFT,)),
    "revoked": Filter("Revoked", decisions=(State.REVOKED,)),
}
# So that the list costs the same however long it grows.
MAX_COUNTED, MAX_NEEDS_COUNTED = 200, 20


class Brief(NamedTuple):
    """A revision at a glance."""

    pk: int
    number: int
    state: str
    outcome: str
    note: str
    squares: str
    ceiling: str
    valid_until: date | None
    valid_reason: str
    independent: bool
    returned: str
    paused_at: datetime | None


class DecisionRow(NamedTuple):
    pk: int
    system: str
    model: str
    decision: Brief | None
    working: Brief | None
    excepted: bool  # an exception has been asked for its decision

    @property
    def shown(self) -> Brief:
        brief = self.decision or self.working
        assert brief
        return brief


@dataclass(frozen=True)
class Search:
    words: tuple[str, ...] = ()
    outcome: str = ""
    show: str = ""  # one of FILTERS, or "mine"


def _rows(values: list[Any]) -> list[DecisionRow]:
    width = len(Brief._fields)

    def brief(part: tuple[Any, ...]) -> Brief | None:
        return Brief(*part) if part[0] else None

    return [DecisionRow(*one[:3], brief(one[4 : 4 + width]), brief(one[4 + width :]), one[3]) for one in values]  # type: ignore[call-arg]


def _values(assessments: QuerySet[Assessment]) -> QuerySet[Assessment, Any]:
    briefs = [f"{revision}__{name}" for revision in ("decision", "working") for name in Brief._fields]
    excepted = Exists(GateException.objects.filter(revision=OuterRef("decision")))
    return assessments.values_list("pk", "system__name", "model", excepted, *briefs)


def _matching(team_id: int, search: Search, show: str = "") -> QuerySet[Assessment]:
    found = Assessment.objects.filter(*(Q(words__contains=word) for word in search.words), team=team_id)
    if show in FILTERS:
        found = found.filter(decision_state__in=FILTERS[show].decisions, working_state__in=FILTERS[show].workings)
    return found.filter(outcome=search.outcome) if search.outcome else found


class RowCount(Subquery):
    template = "(SELECT COUNT(*) FROM (%(subquery)s) counted)"
    output_field = IntegerField()


@prepared
def _counts(team_id: int, *, search: Search) -> QuerySet[Team, Any]:
    each = (_matching(team_id, search, show).values("team")[: MAX_COUNTED + 1] for show in ("", *FILTERS))
    return Team.objects.filter(pk=team_id).values_list(*map(RowCount, each))


def counts(team_id: int, search: Search) -> dict[str, int]:
    """How many match under each filter, and under "" in all. Counting stops at one more than `MAX_COUNTED`."""
    [found] = _counts(team_id, search=Search(search.words, search.outcome))
    return dict(zip(("", *FILTERS), found, strict=True))


def _none(rows: QuerySet[Any]) -> Q:
    """For NOT EXISTS, PostgreSQL would first read every row that a member ever had."""
    return Q(Exact(RowCount(rows.values("pk")), 0))


def _needing(member_id: int, today: date, lead: bool, reviewer: bool) -> Q:
    """Reviews that a member can sign, and what is theirs to mend, renew or answer."""
    needs = Q(pk=0)
    if reviewer:
        barred = Revision.barred.through.objects.filter(revision=OuterRef("working"), member=member_id)
        signed = Signature.objects.filter(revision=OuterRef("working"), member=member_id, void=False)
        asked = Revision.requested.through.objects.filter(revision=OuterRef("working"))
        meant = Exists(asked.filter(member=member_id)) | ~Exists(asked.filter(member__is_reviewer=True))
        needs = Q(Q(working_state=State.IN_REVIEW), _none(barred), _none(signed), meant)
        requests = GateException.objects.filter(revision=OuterRef("decision"), signed_at=None).exclude(asker=member_id)
        author = Revision.barred.through.objects.filter(revision=OuterRef("decision"), member=member_id)
        needs |= Q(Q(decision_state__in=STANDING), Exists(requests), _none(author))
    if lead:
        own = Q(owner=member_id) | Q(decision__submitted_by=member_id) | Q(working__submitted_by=member_id)
        needs |= Q(trouble_from__lte=today) & (own | Q(owner__is_lead=False))
        square = Substr("assessment__working__squares", Cast("requirement", IntegerField()), 1)
        assigned = Assignment.objects.alias(square=square).filter(member=member_id, square__in="gt")
        needs |= Q(working_state=State.DRAFT, pk__in=assigned.values("assessment"))
    return needs


@prepared
def _page(team_id: int, *, search: Search, start: int, size: int) -> QuerySet[Assessment, Any]:
    found = _matching(team_id, search, search.show)
    ids = found.order_by("-updated_at", "-pk").values("pk")[start : start + size]
    return _values(Assessment.objects.filter(pk__in=ids).order_by("-updated_at", "-pk"))


@prepared
def _needs(
    team_id: int, member_id: int, today: date, *, lead: bool, reviewer: bool, search: Search, start: int, size: int
) -> QuerySet[Assessment, Any]:
    candidates = _matching(team_id, search).filter(attention_from__lte=today)
    found = candidates.filter(_needing(member_id, today, lead, reviewer)).order_by("attention_from", "pk")
    return _values(found)[start : start + size]


def needs(member: Member, today: date, search: Search, start: int, size: int) -> list[DecisionRow]:
    """Those that have waited longest come first."""
    if not (member.is_lead or member.is_reviewer):
        return []
    roles = {"lead": member.is_lead, "reviewer": member.is_reviewer}
    return _rows(_needs(member.team_id, member.pk, today, **roles, search=search, start=start, size=size))


def page(team_id: int, search: Search, start: int, size: int) -> list[DecisionRow]:
    """The last changed come first."""
    return _rows(_page(team_id, search=search, start=start, size=size))


def relying_on(source_id: int, start: int, size: int) -> list[DecisionRow]:
    newest = PinnedSource.objects.filter(source=source_id).order_by("-pk").values("revision__assessment")
    return _rows(list(_values(Assessment.objects.filter(pk__in=newest[start : start + size]).order_by("-pk"))))


class Watch(NamedTuple):
    """How a row's sources and gate stand now."""

    gate: str
    checked_at: datetime | None  # when its least fresh source was last read
    unreadable: bool


def watches(rows: list[DecisionRow], now: datetime) -> list[Watch]:
    fields = ("state", "outcome", "independent", "valid_until", "ended_at", "revocation")
    decisions = Revision.objects.filter(pk__in=[row.decision.pk for row in rows if row.decision]).only(*fields)
    standings = {found.revision.pk: found for found in validity.load_standings(list(decisions), now)}
    pins = pin_states([row.shown.pk for row in rows if not row.decision])
    found = []
    for row in rows:
        history = standings.get(row.shown.pk)
        own = history.pins if history else pins[row.shown.pk]
        found.append(
            Watch(
                gate=(history.gate if history else validity.UNSIGNED).label,
                checked_at=min((pin.read_at for pin in own if pin.url), default=None),
                unreadable=any(pin.outage_since for pin in own),
            )
        )
    return found
