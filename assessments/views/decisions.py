"""The decisions list."""

from collections import Counter

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.http import urlencode

from assessments import queries
from assessments.forms.decisions import PARAMETERS, read_search
from assessments.models import Assessment
from assessments.paging import capped
from assessments.presenters.decisions import MAX_NEEDED_COUNT, banner_items, decision_rows, tab_labels
from assessments.services.history import EXPIRY_WARNING
from checklists.rule import Outcome
from teams.access import team_view
from teams.models import Member

PAGE_SIZE = 25
MAX_NAMED_IN_BANNER = 3


@team_view()
def decisions(request: HttpRequest, member: Member) -> HttpResponse:
    now = timezone.now()
    today = now.date()
    params = {name: request.GET.get(name, "").strip() for name in (*PARAMETERS, "more")}
    given = {name: value for name, value in params.items() if value}
    has_more = bool(given.keys() - {"q", "outcome", "show"})  # the other filters are drawn only when asked for
    people = queries.member_names(member.team_id) if has_more else {}
    search, errors = read_search(request.GET, people)
    counts = queries.count_by_filter(member.team_id, search, today)
    page = _page(queries.listed_for(member, search, today), search, counts, request.GET.get("page"))
    assessments = list(page)
    shows_people = bool(search.owner or search.waiting_on) or search.sort in ("owner", "waiting")
    urgent = list(queries.assessments_needing(member, today, queries.Search())[: MAX_NEEDED_COUNT + 1])
    context = {
        "page": page,
        "rows": decision_rows(assessments, now),
        "soon": today + EXPIRY_WARNING,
        "has_any": bool(counts[""] or given.keys() - {"show", "sort", "more"}),
        "tabs": [
            (urlencode(given | {"show": key}), label, key == search.show)
            for key, label in tab_labels(counts, len(urgent), search.show).items()
        ],
        "params": params,
        "outcomes": [(outcome.value, outcome.label) for outcome in reversed(Outcome)],
        "orders": [(key, label) for key, (label, _) in queries.ORDERS.items()],
        "people": people,
        "person_options": [(str(pk), name) for pk, name in people.items()],
        "waited_on": queries.people_waited_on([item.pk for item in assessments], today) if shows_people else None,
        "has_more": has_more,
        "query": urlencode(given),
        "errors": errors,
        "needed": capped(len(urgent), MAX_NEEDED_COUNT),
        "urgent": banner_items(urgent[:MAX_NAMED_IN_BANNER], member, today),
        "more_urgent": len(urgent) > MAX_NAMED_IN_BANNER,
    }
    return render(request, "assessments/decisions.html", context)


def _page(
    assessments: QuerySet[Assessment], search: queries.Search, counts: Counter[str], number: str | None
) -> "Page[Assessment]":
    paginator = Paginator(assessments, PAGE_SIZE)
    if search.show != "mine":  # the tabs have counted them already
        paginator.count = counts[search.show if search.show in queries.FILTERS else ""]
    page = paginator.get_page(number)
    if search.sort == "owner" or search.ends_by:  # no index gives the order, so sort ids alone and then join the rows
        start = (page.number - 1) * PAGE_SIZE
        page.object_list = assessments.filter(pk__in=list(assessments.values_list("pk", flat=True)[start:][:PAGE_SIZE]))
    return page
