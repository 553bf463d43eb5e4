"""The response to a saved answer or tool, which `static/autosave.js` reads."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.utils import timezone

from assessments.models import Assessment
from assessments.presenters.questions import QuestionPresenter
from assessments.presenters.requirements import checks_context
from assessments.presenters.revision import RevisionPresenter
from assessments.presenters.tool_rows import result_cells, tool_rows
from assessments.services.drafts import Draft
from assessments.views.decorators import requirement_url
from teams.http import wants_json
from teams.models import Member


def saved_response(
    request: HttpRequest, member: Member, assessment: Assessment, draft: Draft, *, number: int, seen: str, anchor: str
) -> HttpResponse:
    """JSON with the new etag and the changed parts of requirement `number`; without JavaScript, a redirect to it."""
    if not wants_json(request):
        return redirect(requirement_url(assessment, number, anchor))
    presenter = (
        RevisionPresenter(draft.revision, *draft.evaluated)
        if draft.evaluated
        else RevisionPresenter.of(draft.revision, draft.now)
    )
    requirement = presenter.situation.checklist.numbered[number]
    context = checks_context(member, assessment, presenter, requirement, draft.now)
    parts = {name: f"assessments/parts/{name}.html" for name in ("steps", "ceiling", "checks")}
    html = {name: render_to_string(template, context, request) for name, template in parts.items()}
    rows = tool_rows(presenter, number, editable=True)
    return JsonResponse(
        {
            "seen": seen,
            "status": f"Saved {timezone.localtime(draft.now):%H:%M %Z}",
            "html": html | result_cells(rows),
            # A worst call that was offered follows its tool's bounds.
            "fields": {
                f"{row.id}-form": {"worst_call": row.tool.worst_call, "seen": row.etag}
                for row in rows
                if row.part == "worst" and row.tool.name == request.POST.get("tool")
            },
            "shown": {
                f"question-{question.id}": QuestionPresenter(presenter, question).shown
                for question in requirement.questions
            },
        }
    )
