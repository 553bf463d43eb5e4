"""The decisions list."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Substr
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from assessments import gate, standing
from assessments.models import Assessment, Assignment, Hotfix, Reliance, Revision, Signature, State
from checklists.rule import Outcome
from checklists.wording import counted
from teams.access import team_view
from teams.models import Member

PAGE = 25
SOON = timedelta(14)
NAMED_IN_BANNER = 3
FILTERS = {
    "in_force": ("In force", Q(decision_state=State.IN_FORCE)),
    "reopened": ("Re-opened", Q(decision_state=State.REOPENED)),
    "in_review": ("In review", Q(working_state=State.IN_REVIEW)),
    "draft": ("Drafts", Q(working_state=State.DRAFT) & ~Q(decision_state=State.REOPENED)),
    "revoked": ("Revoked", Q(decision_state=State.REVOKED)),
}
SHOWN = (
    "number",
    "state",
    "outcome",
    "note",
    "squares",
    "ceiling",
    "valid_until",
    "valid_reason",
    "independent",
    "assessment",
)


def with_summaries(assessments: QuerySet[Assessment]) -> QuerySet[Assessment]:
    """All that a row of a list shows, in one query, without the revisions' documents."""
    fields = [f"{revision}__{name}" for revision in ("decision", "working") for name in SHOWN]
    rows = assessments.select_related("system", "decision", "working").order_by("-updated_at", "-pk")
    return rows.only("model", "system__name", "working__returned", "decision__revocation", *fields)


@dataclass(frozen=True)
class Row:
    assessment: Assessment
    gate: str
    checked_at: datetime | None  # when its least fresh source was last read
    unreadable: bool


def _rows(assessments: list[Assessment], now: datetime) -> list[Row]:
    """With the gate as it is now. The full test is run only for a decision that a glance puts in doubt."""
    shown = {(one.decision_id or one.working_id): one for one in assessments}
    pins: dict[int | None, list[Any]] = {pk: [] for pk in shown}
    source = ("source__current", "source__url", "source__read_at", "source__outage_since")
    for pin in Reliance.objects.filter(revision__in=shown).values_list(
        "revision", "version", "patience", *source, named=True
    ):
        pins[pin.revision].append(pin)
    reopened = [one.decision_id for one in assessments if one.decision and one.decision.state == State.REOPENED]
    excepted = set(Hotfix.objects.filter(revision__in=reopened, ends_at__gt=now).values_list("revision", flat=True))
    rows = []
    for pk, assessment in shown.items():
        decision, watched = assessment.decision, [pin for pin in pins[pk] if pin.source__url]
        if decision and decision.state == State.REOPENED and pk not in excepted:
            stands = gate.Position(())
        else:
            in_doubt = (
                decision
                and decision.valid_until
                and (
                    pk in excepted
                    or decision.valid_until < now.date()
                    or any(pin.version != pin.source__current for pin in pins[pk])
                    or any(now - pin.source__read_at >= pin.patience for pin in watched)
                )
            )
            stands = gate.position(decision, standing.known_causes(decision, now) if decision and in_doubt else [], now)
        checked_at = min((pin.source__read_at for pin in watched), default=None)
        rows.append(Row(assessment, stands.label, checked_at, any(pin.source__outage_since for pin in watched)))
    return rows


def needing(member: Member, today: date) -> Q:
    """Reviews that this member can sign, and their own decisions that re-opened, came back or end soon."""
    needs = Q(pk__in=[])
    if member.is_reviewer:
        barred = Revision.barred.through.objects.filter(revision=OuterRef("working"), member=member)
        signed = Signature.objects.filter(revision=OuterRef("working"), member=member, void=False)
        asked = Revision.requested.through.objects.filter(revision=OuterRef("working"))
        meant = Exists(asked.filter(member=member)) | ~Exists(asked.filter(member__is_reviewer=True))
        needs |= Q(~Exists(barred), ~Exists(signed), meant, working_state=State.IN_REVIEW)
    if member.is_lead:
        own = Q(owner=member) | Q(decision__submitted_by=member) | Q(working__submitted_by=member)
        trouble = (
            Q(decision_state=State.REOPENED)
            | Q(decision_state=State.IN_FORCE, decision__valid_until__lte=today + SOON)
            | Q(working_state=State.DRAFT, working__returned__gt="")
        )
        needs |= (own | Q(owner__is_lead=False)) & trouble & ~Q(working_state=State.IN_REVIEW)
        square = Substr("assessment__working__squares", F("requirement"), 1)
        assigned = Assignment.objects.alias(square=square).filter(member=member, square__in="gt")
        needs |= Q(working_state=State.DRAFT, pk__in=assigned.values("assessment"))
    return needs


def _why_needed(assessment: Assessment, today: date) -> tuple[str, str]:
    """Where to go, and the rest of a sentence that begins with the system's name."""
    decision, working, url = assessment.decision, assessment.working, assessment.get_absolute_url()
    if working and working.state == State.IN_REVIEW:
        return f"{url}revisions/{working.number}/", "awaits your review"
    if decision and decision.state == State.REOPENED:
        return url, f"re-opened: {decision.note.lower()}"
    if working and working.returned:
        return url, "came back from review"
    if decision and decision.state == State.IN_FORCE and decision.valid_until and decision.valid_until <= today + SOON:
        days = (decision.valid_until - today).days
        when = f"in {counted(days, 'day')}" if days > 0 else "today"
        return url, f"ends {when} ({decision.valid_reason})"
    return url, "has a requirement assigned to you"


@team_view()
def decisions(request: HttpRequest, member: Member) -> HttpResponse:
    now = timezone.now()
    today = now.date()
    everything = found = Assessment.objects.filter(team=member.team_id)
    search, show, outcome = (request.GET.get(name, "").strip() for name in ("q", "show", "outcome"))
    for word in search.replace("\0", " ").split()[:10]:
        found = found.filter(Q(system__name__icontains=word) | Q(model__icontains=word))
    if outcome in list(Outcome):
        found = found.filter(decision__outcome=outcome)
    counts = found.aggregate(all=Count("pk"), **{name: Count("pk", filter=q) for name, (_, q) in FILTERS.items()})

    mine = everything.filter(needing(member, today))
    urgent = list(with_summaries(mine)[: NAMED_IN_BANNER + 1])
    needed = len(urgent) if len(urgent) <= NAMED_IN_BANNER else mine.count()
    if show == "mine":
        found = found.filter(needing(member, today))
    elif show in FILTERS:
        found = found.filter(FILTERS[show][1])
    pages = Paginator(with_summaries(found), PAGE)
    pages.count = found.count() if show == "mine" else counts.get(show, counts["all"])

    page = pages.get_page(request.GET.get("page"))

    tabs = [("", "All", counts["all"]), *([("mine", "Needs me", needed)] if needed else [])]
    tabs += [(name, label, counts[name]) for name, (label, _) in FILTERS.items() if counts[name] or name == show]
    context = {
        "page": page,
        "rows": _rows(list(page), now),
        "tabs": tabs,
        "search": search,
        "show": show,
        "outcome": outcome,
        "outcomes": list(reversed(Outcome)),
        "needed": needed,
        "urgent": [(one, *_why_needed(one, today)) for one in urgent[:NAMED_IN_BANNER]],
        "soon": today + SOON,
    }
    return render(request, "assessments/decisions.html", context)
