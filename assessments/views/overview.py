"""An assessment's own page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from assessments.models import Assessment
from assessments.presenters.overview import overview_context
from assessments.views.decorators import assessment_view
from teams.models import Member


@assessment_view()
def overview(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    return render(request, "assessments/overview.html", overview_context(member, assessment, timezone.now()))
