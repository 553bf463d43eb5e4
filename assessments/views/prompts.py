"""Pinning and unpinning a draft's prompts."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.views.decorators.http import require_POST

from assessments.models import Assessment
from assessments.services import prompt_files, prompts
from assessments.services.drafts import working_draft
from assessments.views.decorators import assessment_view, requirement_url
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
    refusals = prompt_files.pin_files(member, assessment.pk, folder, files, timezone.now(), no_secret=no_secret)
    return widget.respond(request, list(refusals.values()), requirement_url(assessment, 1, "prompts"))


@assessment_view(Role.LEAD)
@require_POST
def unpin(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    paths = list(working_draft(assessment).content.prompts) if "all" in request.POST else request.POST.getlist("path")
    prompts.pin_prompts(member, assessment.pk, {}, timezone.now(), drop=paths)
    return redirect(requirement_url(assessment, 1, "prompts"))
