"""The decisions list."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.http import urlencode

from assessments import queries
from assessments.presenters.decisions import MAX_NEEDED_COUNT, banner_items, capped, decision_rows, tab_labels
from assessments.services.history import EXPIRY_WARNING
from checklists.rule import Outcome
from teams.access import team_view
from teams.models import Member

PAGE_SIZE = 25
MAX_NAMED_IN_BANNER = 3
MAX_SEARCH_WORDS = 10


@team_view()
def decisions(request: HttpRequest, member: Member) -> HttpResponse:
    now = timezone.now()
    today = now.date()
    params = {name: request.GET.get(name, "").strip() for name in ("q", "outcome", "show")}
    search = queries.Search(
        words=tuple(params["q"][:200].casefold().split()[:MAX_SEARCH_WORDS]),
        outcome=params["outcome"] if params["outcome"] in list(Outcome) else "",
        show=params["show"],
    )
    if search.show == "mine":
        assessments = queries.assessments_needing(member, today, search)
    else:
        assessments = queries.search_assessments(member.team_id, search)
    page = Paginator(assessments, PAGE_SIZE).get_page(request.GET.get("page"))
    counts = queries.count_by_filter(member.team_id, search)
    urgent = list(queries.assessments_needing(member, today, queries.Search())[: MAX_NEEDED_COUNT + 1])
    given = {name: value for name, value in params.items() if value}
    context = {
        "page": page,
        "rows": decision_rows(list(page), now),
        "soon": today + EXPIRY_WARNING,
        "has_any": bool(counts[""] or search.words or search.outcome),
        "tabs": [
            (urlencode(given | {"show": key}), label, key == search.show)
            for key, label in tab_labels(counts, len(urgent), search.show).items()
        ],
        "params": params,
        "outcomes": [(outcome.value, outcome.label) for outcome in reversed(Outcome)],
        "needed": capped(len(urgent), MAX_NEEDED_COUNT),
        "urgent": banner_items(urgent[:MAX_NAMED_IN_BANNER], member, today),
        "more_urgent": len(urgent) > MAX_NAMED_IN_BANNER,
    }
    return render(request, "assessments/decisions.html", context)
