"""A revision's prompts and changed tools in full, compared with the last independently signed revision."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from assessments.models import Assessment
from assessments.presenters.review import changed_definitions, compare_prompts
from assessments.services import bad_news
from assessments.views.decorators import assessment_view, get_revision_or_404
from teams.models import Member

TOOLS_PER_PAGE = 10


@assessment_view()
def revision_prompts(request: HttpRequest, member: Member, assessment: Assessment, number: int) -> HttpResponse:
    revision = get_revision_or_404(assessment, number)
    last = bad_news.last_independent(revision)
    context = {"assessment": assessment, "revision": revision, "last": last}
    return render(
        request, "assessments/prompts.html", context | compare_prompts(last, revision).page_context(request.GET)
    )


@assessment_view()
def revision_tools(request: HttpRequest, member: Member, assessment: Assessment, number: int) -> HttpResponse:
    revision = get_revision_or_404(assessment, number)
    last = bad_news.last_independent(revision)
    page = Paginator(changed_definitions(last, revision), TOOLS_PER_PAGE).get_page(request.GET.get("page"))
    context = {"assessment": assessment, "revision": revision, "last": last, "page": page}
    return render(request, "assessments/changed_tools.html", context)
