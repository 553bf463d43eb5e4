"""An assessment's results: every run and drill that concerns its model, recording more, and setting one aside."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST

from assessments.forms.common import ReasonForm, cleaned_data_of
from assessments.models import Assessment
from assessments.presenters.results import live_presenters, result_rows, results_for
from assessments.services import results, shown, uploads
from assessments.services.conflicts import Shown, as_seen
from assessments.views.decorators import assessment_view, posted_etag
from evidence import widget
from fieldkit.errors import UserError
from teams.access import require_role
from teams.http import set_back_url
from teams.models import Member, Role

PAGE_SIZE = 25


@assessment_view()
def results_page(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    if request.method == "POST":
        require_role(member, Role.LEAD)
        received = widget.receive(request, member, timezone.now(), assessment.subject, uploads.ANY_RESULT)
        for evidence in received.evidence:
            try:
                uploads.attach_file(member, assessment.pk, uploads.ANY_RESULT, evidence, timezone.now())
            except UserError as error:
                received.errors.append(str(error))
        return widget.respond(request, received.errors, request.path)
    presenters = live_presenters(assessment)
    listed = results_for(assessment, *(presenter.situation for presenter in presenters))
    page = Paginator(listed, PAGE_SIZE).get_page(request.GET.get("page"))
    pending = uploads.pending_uploads_for(member.team_id, assessment.subject) if member.is_lead else []
    context = {
        "assessment": assessment,
        "page": page,
        "rows": result_rows(list(page), presenters),
        "arrivals": [upload for upload in pending if upload.slot and not upload.evidence_id],
        "refused": [upload for upload in pending if upload.evidence_id and upload.refusal],
    }
    return render(request, "assessments/results.html", context)


@assessment_view(Role.LEAD)
@require_POST
def set_aside(request: HttpRequest, member: Member, assessment: Assessment, result_id: int) -> HttpResponse:
    set_back_url(request, reverse("results", args=[assessment.pk]))
    reason = cleaned_data_of(ReasonForm(request.POST))["reason"]
    results.set_aside(member, assessment.pk, [result_id], reason, timezone.now())
    return redirect("results", assessment.pk)


@assessment_view(Role.LEAD)
@require_POST
def bring_back(request: HttpRequest, member: Member, assessment: Assessment, result_id: int) -> HttpResponse:
    def setting_aside(locked: Assessment) -> Shown | None:
        result = locked.system.results.filter(pk=result_id).exclude(set_aside_by=None).first()
        return shown.setting_aside(result) if result else None

    set_back_url(request, reverse("results", args=[assessment.pk]))
    with as_seen(member, assessment.pk, posted_etag(request), setting_aside):
        results.bring_back(member, assessment.pk, result_id, timezone.now())
    return redirect("results", assessment.pk)
