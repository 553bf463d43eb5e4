"""Assigning a requirement to a lead."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.views.decorators.http import require_POST

from assessments.models import Assessment
from assessments.services import assignments, shown
from assessments.services.conflicts import Shown, as_seen
from assessments.views.decorators import assessment_view, get_requirement_or_404, posted_etag, requirement_url
from teams.models import Member, Role


@assessment_view(Role.LEAD, Role.ADMIN)
@require_POST
def assign(request: HttpRequest, member: Member, assessment: Assessment, number: int) -> HttpResponse:
    get_requirement_or_404(assessment, number)
    chosen = request.POST.get("assignee", "")
    assignee_id = int(chosen[:18]) if chosen.isdecimal() else None

    def assignee(locked: Assessment) -> Shown:
        return shown.assignee(assignments.assignees(locked).get(number), number)

    with as_seen(member, assessment.pk, posted_etag(request), assignee, replaceable=True):
        assignments.assign(member, assessment.pk, number, assignee_id, timezone.now())
    return redirect(requirement_url(assessment, number))
