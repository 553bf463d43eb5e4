"""An assessment's drop page: uploading many files, and attaching each where it belongs."""

from collections import Counter
from typing import BinaryIO, cast

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST

from assessments.models import Assessment
from assessments.presenters.revision import RevisionPresenter
from assessments.presenters.uploads import answered_checks, check_etag
from assessments.services import prompt_files, uploads
from assessments.services.drafts import working_draft
from assessments.views.decorators import assessment_view
from boundary.ids import is_id
from checklists.content import RESULT_KINDS
from evidence import pending_uploads, widget
from fieldkit.errors import UserError
from teams.models import Member, Role


@assessment_view(Role.LEAD)
def drop(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    if request.method == "POST":
        errors = [] if request.FILES else ["Choose a file."]
        try:
            working_draft(assessment)
            for upload in request.FILES.getlist("files"):
                pending_uploads.receive_file(
                    member, upload.name or "", cast(BinaryIO, upload), timezone.now(), assessment.subject
                )
        except UserError as error:
            errors.append(str(error))
        return widget.respond(request, errors, request.path)
    presenter = RevisionPresenter.of(working_draft(assessment), timezone.now())
    dropped = uploads.dropped_files(member, assessment)
    runs = Counter(upload.file.kind for upload in dropped if upload.file.kind in RESULT_KINDS)
    before = request.session.pop(f"before-{assessment.subject}", None)
    context = {
        "assessment": assessment,
        "presenter": presenter,
        "editable": True,
        "dropping": True,
        "dropped": dropped,
        "may_be_prompts": any(upload.may_be_prompt for upload in dropped),
        "prompt_folder": prompt_files.usual_folder(presenter.content.prompts),
        "rivals": [kind for kind, count in runs.items() if count > 1 or presenter.content.attached(kind)],
        "arrivals": uploads.pending_uploads_of(member, assessment).filter(evidence=None),
        "answered": None if before is None else answered_checks(presenter, set(before)),
    }
    return render(request, "assessments/drop.html", context)


@assessment_view(Role.LEAD)
@require_POST
def attach_dropped(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    now = timezone.now()
    posted = request.POST
    before = [check_etag(result) for result in RevisionPresenter.of(working_draft(assessment), now).verdict.results]
    chosen = {
        int(pk): {slot: posted.getlist(f"cases-{pk}-{slot}") for slot in posted.getlist(f"to-{pk}")}
        for pk in posted.getlist("shown")
        if is_id(pk)
    }
    to_compare = uploads.attach_all(member, assessment, chosen, now, posted.get("folder", ""), posted.get("seen", ""))
    if chosen:
        request.session[f"before-{assessment.subject}"] = before
    if to_compare:
        query = {"file": [file.pk for file in to_compare], "dropped": 1}
        return redirect(reverse("tools-import", args=[assessment.pk], query=query))
    return redirect("drop", assessment.pk)
