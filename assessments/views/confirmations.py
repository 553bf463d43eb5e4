"""Confirming that stale requirements still hold."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.views.decorators.http import require_POST

from assessments.forms.common import cleaned_data_of
from assessments.forms.confirmations import ConfirmationForm
from assessments.models import Assessment
from assessments.services import confirmations
from assessments.views.decorators import assessment_view, requirement_url
from teams.models import Member, Role


@assessment_view(Role.LEAD)
@require_POST
def confirm(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    data = cleaned_data_of(ConfirmationForm(request.POST))
    confirmations.confirm(member, assessment.pk, data["stale"], data["reason"], data["seen"], timezone.now())
    if "requirement" in request.POST:
        return redirect(requirement_url(assessment, data["stale"][0]))
    return redirect("submit", assessment.pk)
