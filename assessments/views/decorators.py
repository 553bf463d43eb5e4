"""What the views of one assessment share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404
from django.urls import reverse

from assessments.models import Assessment, Revision, State
from assessments.services.locks import find_assessment
from checklists.checklist import Requirement
from checklists.content import RESULT_KINDS
from fieldkit.errors import UserError
from ledger.models import Entry
from teams.access import View, require_role, team_view
from teams.http import set_back_url
from teams.models import Member, Role


def assessment_view(*roles: Role) -> Callable[[View], View]:
    """Call the view as `view(request, member, assessment, ...)`: 404 for another team's, 403 without one of `roles`."""

    def decorate(view: View) -> View:
        @team_view()
        @wraps(view)
        def wrapper(request: HttpRequest, member: Member, pk: int, **kwargs: Any) -> Any:
            assessment = find_assessment(pk)
            if assessment is None and request.method == "POST":
                _refuse_if_discarded(member, pk)
            if assessment is None or assessment.team_id != member.team_id:
                raise Http404
            if roles:
                require_role(member, *roles)
            number = request.POST.get("requirement", "")
            back = requirement_url(assessment, int(number)) if number.isdecimal() else assessment.get_absolute_url()
            set_back_url(request, back)
            return view(request, member, assessment, **kwargs)

        return wrapper

    return decorate


def _refuse_if_discarded(member: Member, assessment_id: int) -> None:
    """A form that was open meanwhile gets a refusal, which shows what was typed."""
    entries = Entry.objects.filter(team_id=member.team_id, subject=f"assessment:{assessment_id}")
    if entry := entries.filter(action="assessment.discarded").first():
        raise UserError(f"{entry.actor_name} has discarded this assessment.")


def posted_etag(request: HttpRequest) -> str:
    """What the form showed. After a conflict, "Replace it with mine" sends the newer etag as `over`."""
    return request.POST.get("over", request.POST.get("seen", ""))


def requirement_url(assessment: Assessment, number: int, anchor: str = "") -> str:
    return reverse("requirement", args=[assessment.pk, number], fragment=anchor or None)


def get_revision_or_404(assessment: Assessment, number: int) -> Revision:
    for revision in (assessment.working, assessment.decision):  # already loaded
        if revision and revision.number == number:
            return revision
    return get_object_or_404(assessment.revisions, number=number)


def get_requirement_or_404(assessment: Assessment, number: int) -> Requirement:
    revision = assessment.working or assessment.decision
    if revision is None or number not in revision.checklist.numbered:
        raise Http404
    return revision.checklist.numbered[number]


def question_url(assessment: Assessment, slot: str) -> str:
    """Where to go after changing a question's evidence. 404 for an unknown question."""
    revision = assessment.working or assessment.decision
    if revision is None or slot not in revision.checklist.questions:
        raise Http404
    if slot in RESULT_KINDS and assessment.working_state != State.DRAFT:
        return reverse("results", args=[assessment.pk])
    return requirement_url(assessment, revision.checklist.requirement_asking[slot].number, f"question-{slot}")
