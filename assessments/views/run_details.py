"""Saying which run in a file counts, which model it used and when it ran."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.views.decorators.http import require_POST

from assessments.forms.common import cleaned_data_of
from assessments.forms.run_details import RunDetailsForm
from assessments.models import Assessment
from assessments.services import run_details, shown
from assessments.services.conflicts import as_seen
from assessments.views.decorators import assessment_view, posted_etag, question_url
from teams.models import Member, Role


@assessment_view(Role.LEAD)
@require_POST
def explain_run(
    request: HttpRequest, member: Member, assessment: Assessment, slot: str, evidence_id: int
) -> HttpResponse:
    back = question_url(assessment, slot)
    details = cleaned_data_of(RunDetailsForm(request.POST))
    # Each run has its own checkbox, so that a tick for one model cannot apply to another.
    is_snapshot = str(details["chosen"] or 0) in request.POST.getlist("is_snapshot")
    with as_seen(member, assessment.pk, posted_etag(request), shown.attachment_in(slot, evidence_id), replaceable=True):
        run_details.explain_run(
            member, assessment.pk, slot, evidence_id, timezone.now(), is_snapshot=is_snapshot, **details
        )
    return redirect(back)
