"""A system's page, which compares its assessments."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone

from assessments.models import System
from assessments.presenters.systems import comparison_context
from teams.access import team_view
from teams.models import Member

PAGE_SIZE = 5


@team_view()
def system(request: HttpRequest, member: Member, pk: int) -> HttpResponse:
    system = get_object_or_404(System, team=member.team_id, pk=pk)
    assessments = system.assessments.select_related("decision", "working").order_by("-updated_at", "-pk")
    page = Paginator(assessments, PAGE_SIZE).get_page(request.GET.get("page"))
    context = comparison_context(list(page), timezone.now()) | {"system": system, "page": page}
    return render(request, "assessments/system.html", context)
