"""The drop zone of an assessment: many files in, a place proposed for each, and the checks that they answered."""

from collections import Counter
from typing import Any, BinaryIO, cast

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST

from assessments.models import Assessment
from assessments.presenters.revision import RevisionPresenter
from assessments.presenters.runs import Choice
from assessments.services import uploads
from assessments.services.conflicts import etag
from assessments.services.drafts import working_draft
from assessments.views.decorators import assessment_view
from boundary.ids import is_id
from checklists.findings import CheckResult
from evidence import pending_uploads, widget
from fieldkit.errors import UserError
from teams.models import Member, Role


def _mark(result: CheckResult) -> str:
    return etag([result.id, result.status, result.reason])


def _answered(sheet: RevisionPresenter, before: set[str]) -> dict[str, Any]:
    """The checks that now say something else: those about the system one by one, and those about tools by the count."""
    changed = [result for result in sheet.verdict.results if result.applies and _mark(result) not in before]
    of_tools: dict[tuple[int, str], Counter[bool]] = {}
    unsettled: dict[str, CheckResult] = {}  # each reason once
    for result in changed:
        if not result.tool and result.status == "missing":
            unsettled.setdefault(result.reason, result)
        if result.tool and result.status != "missing":
            of_tools.setdefault((result.requirement, result.title), Counter())[result.is_gap] += 1
    counted = filter(None, map(sheet.situation.latest, ("benchmark", "injection")))
    return {
        "choices": [
            (run, sheet.situation.checklist.requirement_asking[run.slot].number)
            for run in counted
            if not (Choice(run, sheet.situation).is_made or sheet.situation.of_another_snapshot(run))
        ],
        "results": [result for result in changed if not result.tool and result.status != "missing"],
        "open": list(unsettled.values()),
        "tools": [(number, title, tally[False], tally[True]) for (number, title), tally in of_tools.items()],
    }


@assessment_view(Role.LEAD)
def drop(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    if request.method == "POST":
        errors = [] if request.FILES else ["Choose a file."]
        try:
            working_draft(assessment)
            for upload in request.FILES.getlist("files"):
                pending_uploads.take(
                    member, upload.name or "", cast(BinaryIO, upload), timezone.now(), assessment.subject
                )
        except UserError as refusal:
            errors.append(str(refusal))
        return widget.respond(request, errors, request.path)
    sheet, dropped = (
        RevisionPresenter.of(working_draft(assessment), timezone.now()),
        uploads.dropped_files(member, assessment),
    )
    runs = Counter(one.file.kind for one in dropped if one.file.kind in ("benchmark", "injection", "drill"))
    before = request.session.pop(f"before-{assessment.subject}", None)
    context = {
        "assessment": assessment,
        "base": assessment.get_absolute_url(),
        "sheet": sheet,
        "editable": True,
        "dropping": True,
        "dropped": dropped,
        "rivals": [kind for kind, count in runs.items() if count > 1 or sheet.content.attached(kind)],
        "arrivals": uploads.pending_uploads_of(member, assessment).filter(evidence=None),
        "answered": None if before is None else _answered(sheet, set(before)),
    }
    return render(request, "assessments/drop.html", context)


@assessment_view(Role.LEAD)
@require_POST
def attach_dropped(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    now, posted = timezone.now(), request.POST
    before = [_mark(result) for result in RevisionPresenter.of(working_draft(assessment), now).verdict.results]
    chosen = {
        int(pk): {slot: posted.getlist(f"cases-{pk}-{slot}") for slot in posted.getlist(f"to-{pk}")}
        for pk in posted.getlist("shown")
        if is_id(pk)
    }
    to_compare = uploads.attach_all(member, assessment, chosen, now)
    if chosen:
        request.session[f"before-{assessment.subject}"] = before
    if to_compare:
        query = {"file": [file.pk for file in to_compare], "dropped": 1}
        return redirect(reverse("tools-import", args=[assessment.pk], query=query))
    return redirect("drop", assessment.pk)
