"""Assigning a requirement to a lead."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.views.decorators.http import require_POST

from assessments.models import Assessment
from assessments.services import assignments
from assessments.views.decorators import assessment_view, get_requirement_or_404, requirement_url
from teams.models import Member, Role


@assessment_view(Role.LEAD, Role.ADMIN)
@require_POST
def assign(request: HttpRequest, member: Member, assessment: Assessment, number: int) -> HttpResponse:
    get_requirement_or_404(assessment, number)
    chosen = request.POST.get("assignee", "")
    assignments.assign(member, assessment.pk, number, int(chosen[:18]) if chosen.isdecimal() else None, timezone.now())
    return redirect(requirement_url(assessment, number))
