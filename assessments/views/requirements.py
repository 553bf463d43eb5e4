"""The page of one requirement."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from assessments.models import Assessment
from assessments.presenters.requirements import requirement_context
from assessments.presenters.revision import RevisionPresenter
from assessments.views.decorators import assessment_view, get_requirement_or_404
from teams.models import Member


@assessment_view()
def requirement(request: HttpRequest, member: Member, assessment: Assessment, number: int) -> HttpResponse:
    now = timezone.now()
    requirement = get_requirement_or_404(assessment, number)
    presenter = RevisionPresenter.latest(assessment, now)
    context = requirement_context(member, assessment, presenter, requirement, request.GET, now)
    return render(request, "assessments/requirement.html", context)
