"""The team's checklist: reading it, and for an admin changing its thresholds or uploading a new version."""

from decimal import Decimal
from io import BytesIO
from typing import Any

from django import forms
from django.contrib import messages
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from assessments import tasks
from assessments.models import get_checklist
from assessments.services import checklists
from checklists import custom
from checklists.checklist import Policy, default_text, parse
from fieldkit.errors import UserError
from teams.access import require, team_view
from teams.models import Member, Role


class ThresholdForm(forms.Form):
    def __init__(self, data: Any, initial: Policy) -> None:
        super().__init__(data, initial=dict(initial))
        default = parse(default_text()).policy
        for name, field in Policy.model_fields.items():
            low, high = field.metadata[0].ge, field.metadata[1].le
            shared: dict[str, Any] = {"label": field.title, "min_value": low, "max_value": high}
            shared["help_text"] = f"Default: {getattr(default, name)}"
            exact = field.annotation is Decimal
            self.fields[name] = (
                forms.DecimalField(decimal_places=2, **shared) if exact else forms.IntegerField(**shared)
            )


class UploadForm(forms.Form):
    file = forms.FileField(label="Checklist file (YAML)")

    def clean_file(self) -> str:
        upload = self.cleaned_data["file"]
        if upload.size > custom.MAX_BYTES:
            raise forms.ValidationError(f"A checklist can be {custom.MAX_BYTES // 1000} kB at most.")
        try:
            return str(upload.read().decode("utf-8-sig"))
        except UnicodeDecodeError:
            raise forms.ValidationError("Save the file as UTF-8, and upload it again.") from None


@team_view()
def checklist(request: HttpRequest, member: Member) -> HttpResponse:
    version = checklists.current_version(member.team_id)
    checklist = parse(version.text)
    uploading = request.method == "POST" and "upload" in request.POST
    thresholds = ThresholdForm(request.POST if request.method == "POST" and not uploading else None, checklist.policy)
    upload = UploadForm(request.POST, request.FILES) if uploading else UploadForm()
    if request.method == "POST":
        require(member, Role.ADMIN)
        if _adopted(request, member, upload if uploading else thresholds):
            messages.success(request, "The new version applies to drafts. Submitted and signed revisions keep theirs.")
            return redirect("checklist")
    adoptions = member.team.adoptions.order_by("-pk")
    context = {
        "checklist": checklist,
        "version": version,
        "policy": [(Policy.model_fields[name].title, value) for name, value in checklist.policy],
        "departures": custom.departures(checklist),
        "versions": [(one, get_checklist(one.version_id).version) for one in adoptions[:20]],
        "thresholds": thresholds,
        "upload": upload,
    }
    return render(request, "assessments/checklist.html", context)


def _adopted(request: HttpRequest, member: Member, form: forms.Form) -> bool:
    if not form.is_valid():
        return False
    text = form.cleaned_data.get("file") or checklists.with_thresholds(member.team_id, form.cleaned_data)
    try:
        checklists.adopt(member, text, request.POST.get("seen", ""), timezone.now())
    except custom.InvalidChecklistError as invalid:
        form.add_error(None, forms.ValidationError(invalid.lines))
    except UserError as refusal:
        form.add_error(None, str(refusal))
    else:
        tasks.sweep_soon()
    return not form.errors


@team_view()
def checklist_file(request: HttpRequest, member: Member) -> FileResponse:
    """The current version, or with `?version=HASH` one that the team adopted before."""
    version = checklists.current_version(member.team_id)
    if request.GET.get("version", version.sha256) != version.sha256:
        adoptions = member.team.adoptions.all()
        found = [one.version for one in adoptions if one.version_id == request.GET["version"]]
        if not found:
            raise Http404
        version = found[0]
    name = f"checklist-{parse(version.text).version}.yaml"
    return FileResponse(BytesIO(version.text.encode()), as_attachment=True, filename=name, content_type="text/plain")
