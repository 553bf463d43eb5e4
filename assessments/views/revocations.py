"""Revoking a decision."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.views.decorators.http import require_POST

from assessments.forms.common import ReasonForm, cleaned_data_of
from assessments.models import Assessment
from assessments.services import revocations
from assessments.views.decorators import assessment_view
from boundary.ids import is_id
from teams.models import Member, Role


@assessment_view(Role.LEAD, Role.REVIEWER)
@require_POST
def revoke(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    reason = cleaned_data_of(ReasonForm(request.POST))["reason"]
    unticked = set(request.POST.getlist("shown")) - set(request.POST.getlist("also"))
    spared = [int(pk) for pk in unticked if is_id(pk)]
    revocations.revoke(member, assessment.pk, request.POST.get("sha256", ""), reason, timezone.now(), spared)
    return redirect(assessment)
