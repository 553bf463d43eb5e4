"""The team's checklist: reading it, and for an admin changing its thresholds or uploading a new version."""

from io import BytesIO

from django import forms
from django.contrib import messages
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from assessments import tasks
from assessments.forms.checklists import ChecklistUploadForm, ThresholdForm
from assessments.models import get_checklist
from assessments.services import checklists
from checklists import custom
from checklists.checklist import Policy, parse
from fieldkit.errors import UserError
from teams.access import require_role, team_view
from teams.models import Member, Role

MAX_VERSIONS_SHOWN = 20


@team_view()
def checklist(request: HttpRequest, member: Member) -> HttpResponse:
    version = checklists.current_version(member.team_id)
    checklist = parse(version.text)
    uploading = request.method == "POST" and "upload" in request.POST
    thresholds = ThresholdForm(request.POST if request.method == "POST" and not uploading else None, checklist.policy)
    upload = ChecklistUploadForm(request.POST, request.FILES) if uploading else ChecklistUploadForm()
    if request.method == "POST":
        require_role(member, Role.ADMIN)
        seen = request.POST.get("seen", "")
        if not uploading and seen != version.sha256:
            theirs = thresholds.catch_up(checklists.policy_seen(member.team_id, seen))
            conflict = "Another admin has just changed the checklist. The form now has their changes and yours."
            thresholds.add_error(None, forms.ValidationError([conflict, *theirs]))
        elif _adopt(request, member, upload if uploading else thresholds, seen):
            messages.success(request, "The new version applies to drafts. Submitted and signed revisions keep theirs.")
            return redirect("checklist")
    adoptions = member.team.adoptions.order_by("-pk")
    context = {
        "checklist": checklist,
        "version": version,
        "policy": [(Policy.model_fields[name].title, value) for name, value in checklist.policy],
        "departures": custom.departures(checklist),
        "versions": [
            (adoption, get_checklist(adoption.version_id).version) for adoption in adoptions[:MAX_VERSIONS_SHOWN]
        ],
        "thresholds": thresholds,
        "upload": upload,
    }
    return render(request, "assessments/checklist.html", context)


def _adopt(request: HttpRequest, member: Member, form: forms.Form, seen: str) -> bool:
    """Adopt the checklist that the form gives. If that fails, put the errors on the form and return False."""
    if not form.is_valid():
        return False
    try:
        if isinstance(form, ThresholdForm):
            checklists.change_thresholds(member, Policy(**form.cleaned_data), seen, timezone.now())
        else:
            checklists.adopt(member, form.cleaned_data["file"], seen, timezone.now())
    except custom.InvalidChecklistError as error:
        form.add_error(None, forms.ValidationError(error.lines))
    except UserError as error:
        form.add_error(None, str(error))
    else:
        tasks.sweep_soon()
    return not form.errors


@team_view()
def checklist_file(request: HttpRequest, member: Member) -> FileResponse:
    """The current version, or with `?version=HASH` one that the team adopted before."""
    version = checklists.current_version(member.team_id)
    if request.GET.get("version", version.sha256) != version.sha256:
        adoption = member.team.adoptions.filter(version=request.GET["version"]).first()
        if adoption is None:
            raise Http404
        version = adoption.version
    name = f"checklist-{parse(version.text).version}.yaml"
    return FileResponse(BytesIO(version.text.encode()), as_attachment=True, filename=name, content_type="text/plain")
