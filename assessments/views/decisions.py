"""The decisions list."""

from datetime import date
from functools import lru_cache

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.http import urlencode

from assessments import queries
from assessments.models import State
from assessments.services.history import EXPIRY_WARNING
from assessments.templatetags.assessments import ago
from boundary.paging import page_of
from checklists.rule import Outcome
from fieldkit.wording import counted
from teams.access import team_view
from teams.models import Member

PAGE = 25
NAMED_IN_BANNER = 3
MAX_WORDS = 10


@lru_cache(maxsize=2048)
def _drawn(row: queries.DecisionRow, gate: str, checked: str, unreadable: bool, soon: date) -> str:
    """A row's HTML. It is a function of its arguments alone, so remembering it can show nothing stale."""
    context = {"row": row, "decision": row.decision, "working": row.working, "soon": soon}
    return render_to_string(
        "assessments/parts/row.html", context | {"gate": gate, "checked": checked, "unreadable": unreadable}
    )


def _why_needed(row: queries.DecisionRow, today: date, reviewer: bool) -> tuple[str, str]:
    """Where to go, and the rest of a sentence that begins with the system's name."""
    decision, working, url = row.decision, row.working, f"/assessments/{row.pk}/"
    if working and working.state == State.IN_REVIEW:
        return f"{url}revisions/{working.number}/", "awaits your review"
    if decision and decision.state == State.REOPENED and row.excepted and reviewer:
        return f"{url}gate/", "re-opened, and an exception was asked for"
    if decision and decision.state == State.REOPENED:
        return url, f"re-opened: {decision.note.lower()}"
    if decision and decision.state == State.IN_FORCE and decision.paused_at:
        asked = row.excepted and reviewer
        return f"{url}gate/", "is paused, and an exception was asked for" if asked else "is paused: a source is unread"
    if working and working.returned:
        return url, "came back from review"
    if (
        decision
        and decision.state == State.IN_FORCE
        and decision.valid_until
        and decision.valid_until <= today + EXPIRY_WARNING
    ):
        days = (decision.valid_until - today).days
        when = f"in {counted(days, 'day')}" if days > 0 else "today"
        return url, f"ends {when} ({decision.valid_reason})"
    return url, "has a requirement assigned to you"


def _up_to(count: int, most: int) -> str | int:
    return f"{most}+" if count > most else count


@team_view()
def decisions(request: HttpRequest, member: Member) -> HttpResponse:
    now, team = timezone.now(), member.team_id
    today, asked = now.date(), {name: request.GET.get(name, "").strip() for name in ("q", "outcome", "show")}
    outcome = asked["outcome"] if asked["outcome"] in list(Outcome) else ""
    search = queries.Search(tuple(asked["q"][:200].casefold().split()[:MAX_WORDS]), outcome, asked["show"])
    counts = queries.counts(team, search)
    urgent = queries.needs(member, today, queries.Search(), 0, queries.MAX_NEEDS_COUNTED + 1)
    if search.show == "mine":
        page = page_of(request, PAGE, lambda start, size: queries.needs(member, today, search, start, size))
    else:
        page = page_of(request, PAGE, lambda start, size: queries.page(team, search, start, size))

    needed = _up_to(len(urgent), queries.MAX_NEEDS_COUNTED)
    tabs = [
        ("", f"All {_up_to(counts[''], queries.MAX_COUNTED)}"),
        *([("mine", f"Needs me {needed}")] if urgent else []),
    ]
    tabs += [
        (key, f"{one.label} {_up_to(counts[key], queries.MAX_COUNTED)}")
        for key, one in queries.FILTERS.items()
        if counts[key] or key == search.show
    ]
    kept = {name: value for name, value in asked.items() if value}
    context = {
        "page": page,
        "rows": [
            _drawn(
                row,
                watch.gate,
                ago(watch.checked_at) if watch.checked_at else "",
                watch.unreadable,
                today + EXPIRY_WARNING,
            )
            for row, watch in zip(page.object_list, queries.watches(page.object_list, now), strict=True)
        ],
        "has_any": bool(counts[""] or search.words or outcome),
        "tabs": [(f"?{urlencode(kept | {'show': key})}", label, key == search.show) for key, label in tabs],
        "asked": asked,
        "outcomes": [(one.value, one.label) for one in reversed(Outcome)],
        "needed": needed,
        "urgent": [(row.system, *_why_needed(row, today, member.is_reviewer)) for row in urgent[:NAMED_IN_BANNER]],
        "more_urgent": len(urgent) > NAMED_IN_BANNER,
    }
    return render(request, "assessments/decisions.html", context)
