"""Commenting on a requirement."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.views.decorators.http import require_POST

from assessments.models import Assessment
from assessments.services import comments
from assessments.views.decorators import assessment_view, get_requirement_or_404, requirement_url
from teams.models import Member, Role


@assessment_view(Role.LEAD, Role.REVIEWER, Role.ADMIN)
@require_POST
def add_comment(request: HttpRequest, member: Member, assessment: Assessment, number: int) -> HttpResponse:
    get_requirement_or_404(assessment, number)
    comments.add_comment(member, assessment, number, request.POST.get("text", ""), timezone.now())
    return redirect(requirement_url(assessment, number, "comments"))
