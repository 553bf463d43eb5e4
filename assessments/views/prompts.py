"""Pinning and unpinning a draft's prompts."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.views.decorators.http import require_POST

from assessments.models import Assessment
from assessments.services import prompt_files, prompts, shown
from assessments.services.conflicts import as_seen
from assessments.services.drafts import working_draft
from assessments.views.decorators import assessment_view, posted_etag, requirement_url
from evidence import library, widget
from fieldkit.errors import UserError
from teams.models import Member, Role


@assessment_view(Role.LEAD)
@require_POST
def pin(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    files = [(library.clean_label(file.name or ""), file) for file in request.FILES.getlist("files")]
    if not files:
        raise UserError("Choose a file.")
    folder, no_secret = request.POST.get("folder", ""), "no_secret" in request.POST
    back, seen, now = requirement_url(assessment, 1, "prompts"), posted_etag(request), timezone.now()
    was_current = seen == shown.prompts(working_draft(assessment).content).etag
    try:
        refusals = prompt_files.pin_files(member, assessment.pk, folder, files, seen, now, no_secret=no_secret)
    except UserError as error:
        return widget.respond(request, [f"Nothing was pinned. {error}"], back)
    response = widget.respond(request, list(refusals.values()), back)
    if was_current:  # upload.js sends many files in several requests, each of which has seen the one before
        assessment.refresh_from_db()
        response["Readygate-Seen"] = shown.prompts(working_draft(assessment).content).etag
    return response


@assessment_view(Role.LEAD)
@require_POST
def unpin(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    paths = list(working_draft(assessment).content.prompts) if "all" in request.POST else request.POST.getlist("path")
    with as_seen(member, assessment.pk, posted_etag(request), shown.in_draft(shown.prompts)):
        prompts.pin_prompts(member, assessment.pk, {}, timezone.now(), drop=paths)
    return redirect(requirement_url(assessment, 1, "prompts"))
