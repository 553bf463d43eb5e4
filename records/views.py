"""Downloading a record, or a preview of one."""

import re
from io import BytesIO

from django.http import FileResponse, Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.utils import timezone
from django.views.decorators.http import require_safe

from assessments.models import Assessment, Revision
from boundary import files
from records import pdf, sheets
from records.models import Record
from teams.access import team_view
from teams.models import Member

PDF = "application/pdf"
REFRESH_SECONDS, REFRESH_SECONDS_IF_FAILING = 2, 30


@require_safe
@team_view()
def record(request: HttpRequest, member: Member, pk: int, number: int) -> HttpResponseBase:
    signed = Revision.objects.filter(assessment__team=member.team, signed_at__isnull=False)
    light = signed.select_related("assessment__system", "record").defer("content_json", "frozen_json")
    revision = get_object_or_404(light, assessment=pk, number=number)
    kept: Record | None = getattr(revision, "record", None)
    if kept and kept.sha256 and "waiting" not in request.GET:
        return files.download(kept.sha256, f"{_stem(revision)}.pdf", PDF)

    # A refresh that turns into a download leaves the old page showing, so the wait ends on a page of its own.
    ready, failing = bool(kept and kept.sha256), bool(kept and (kept.failure or kept.attempts > 1))
    context = {"revision": revision, "record": kept, "ready": ready, "failing": failing}
    response = render(request, "records/waiting.html", context, status=200 if ready else 202)
    seconds = REFRESH_SECONDS_IF_FAILING if failing else REFRESH_SECONDS
    response["Refresh"] = f"0; url={request.path}" if ready else f"{seconds}; url={request.path}?waiting"
    return response


@require_safe
@team_view()
def preview(request: HttpRequest, member: Member, pk: int) -> HttpResponseBase:
    assessment = get_object_or_404(Assessment.objects.select_related("system", "working"), team=member.team, pk=pk)
    if assessment.working is None:
        raise Http404
    assessment.working.assessment = assessment
    made = pdf.render(sheets.preview(assessment.working, member, timezone.now()))
    name = f"{_stem(assessment.working)}-preview.pdf"
    return FileResponse(BytesIO(made), as_attachment=True, filename=name, content_type=PDF)


def _stem(revision: Revision) -> str:
    model = re.sub(r"[^\w.]+", "-", revision.assessment.model)
    return f"{revision.assessment.system.slug}-{model}-r{revision.number}"
