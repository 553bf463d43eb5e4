"""A revision's prompts and changed tools in full, beside the last independently signed or rejected ones."""

from typing import Any

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from assessments.models import Assessment
from assessments.presenters.comparisons import Comparison
from assessments.services import bad_news
from assessments.services.returned import find_returned, last_rejected
from assessments.views.decorators import assessment_view, get_revision_or_404
from teams.models import Member

TOOLS_PER_PAGE = 10


def _context(request: HttpRequest, assessment: Assessment, number: int) -> dict[str, Any]:
    """`?submission=` names one submission by its hash, and `?since=rejection` compares with the last rejected one."""
    revision, returned = get_revision_or_404(assessment, number), None
    if (sha256 := request.GET.get("submission")) and sha256 != revision.sha256:
        returned = find_returned(revision, sha256)
        if returned is None:
            raise Http404
    last = bad_news.last_independent(revision)
    rejected = last_rejected(revision, last, returned) if request.GET.get("since") == "rejection" else None
    comparison = Comparison(rejected or last, returned.as_submitted() if returned else revision)
    return {"assessment": assessment, "revision": revision, "returned": returned, "comparison": comparison}


@assessment_view()
def revision_prompts(request: HttpRequest, member: Member, assessment: Assessment, number: int) -> HttpResponse:
    context = _context(request, assessment, number)
    context |= context["comparison"].prompts.page_context(request.GET)
    return render(request, "assessments/prompts.html", context)


@assessment_view()
def revision_tools(request: HttpRequest, member: Member, assessment: Assessment, number: int) -> HttpResponse:
    context = _context(request, assessment, number)
    context["page"] = Paginator(context["comparison"].definitions, TOOLS_PER_PAGE).get_page(request.GET.get("page"))
    return render(request, "assessments/changed_tools.html", context)
