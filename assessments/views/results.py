"""An assessment's results: every run and drill that concerns its model, recording more, and setting one aside."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from assessments.forms.common import ReasonForm, valid
from assessments.models import Assessment
from assessments.presenters.results import listed_for, live_sheets, result_rows
from assessments.services import results, uploads
from assessments.views.decorators import assessment_view
from boundary.paging import page_of
from evidence import widget
from fieldkit.errors import UserError
from teams.access import require
from teams.models import Member, Role

PAGE_SIZE = 25


@assessment_view()
def results_page(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    if request.method == "POST":
        require(member, Role.LEAD)
        received = widget.receive(request, member, timezone.now(), assessment.subject, uploads.ANY_RESULT)
        for evidence in received.evidence:
            try:
                uploads.attach_file(member, assessment.pk, uploads.ANY_RESULT, evidence, timezone.now())
            except UserError as refusal:
                received.errors.append(str(refusal))
        return widget.respond(request, received.errors, request.path)
    sheets = live_sheets(assessment)
    page = page_of(request, PAGE_SIZE, listed_for(assessment, *(sheet.situation for sheet in sheets)))
    arriving = uploads.pending_uploads_for(member.team_id, assessment.subject) if member.is_lead else []
    context = {
        "assessment": assessment,
        "page": page,
        "rows": result_rows(page.object_list, sheets),
        "arrivals": [arrival for arrival in arriving if arrival.slot and not arrival.evidence_id],
        "refused": [arrival for arrival in arriving if arrival.evidence_id and arrival.refusal],
    }
    return render(request, "assessments/results.html", context)


@assessment_view(Role.LEAD)
@require_POST
def set_aside(request: HttpRequest, member: Member, assessment: Assessment, result_id: int) -> HttpResponse:
    reason = valid(ReasonForm(request.POST))["reason"]
    results.set_aside(member, assessment.pk, [result_id], reason, timezone.now())
    return redirect("results", assessment.pk)


@assessment_view(Role.LEAD)
@require_POST
def bring_back(request: HttpRequest, member: Member, assessment: Assessment, result_id: int) -> HttpResponse:
    results.bring_back(member, assessment.pk, result_id, timezone.now())
    return redirect("results", assessment.pk)
