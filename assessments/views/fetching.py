"""Finding a team's assessment for a view, and answering a refused change."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string

from assessments.changing import Refusal, find
from assessments.drafting import Conflict
from assessments.models import Assessment
from teams.access import View, require, team_view
from teams.models import Member, Role

TYPED_FIELDS = ("value", "text", "reason", "worst_call", "hosts", "identity", "rule")


def assessment_view(*roles: Role) -> Callable[[View], View]:
    """Call the view as `view(request, member, assessment, ...)`: 404 for another team's, 403 without one of `roles`.

    A `Refusal` that the view lets through is shown to the person, with whatever they had typed.
    """

    def decorate(view: View) -> View:
        @team_view()
        @wraps(view)
        def fetched(request: HttpRequest, member: Member, pk: int, **kwargs: Any) -> Any:
            assessment = find(pk)
            if assessment is None or assessment.team_id != member.team_id:
                raise Http404
            if roles:
                require(member, *roles)
            try:
                return view(request, member, assessment, **kwargs)
            except Refusal as refusal:
                return _refused(request, assessment, refusal)

        return fetched

    return decorate


def wants_json(request: HttpRequest) -> bool:
    return request.get_preferred_type(["text/html", "application/json"]) == "application/json"


def _refused(request: HttpRequest, assessment: Assessment, refusal: Refusal) -> HttpResponse:
    conflict = refusal if isinstance(refusal, Conflict) else None
    status = 409 if conflict else 400
    number = request.POST.get("requirement", "")
    back = requirement_url(assessment, int(number)) if number.isdecimal() else assessment.get_absolute_url()
    context: dict[str, object] = {"refusal": refusal, "conflict": conflict, "back": back}
    if wants_json(request):
        return JsonResponse({"status": render_to_string("assessments/parts/not_saved.html", context)}, status=status)
    typed = [text for name in TYPED_FIELDS for text in request.POST.getlist(name) if text.strip()]
    if not typed and not conflict:
        messages.error(request, str(refusal))
        return redirect(back)
    posted = [(name, text) for name, texts in request.POST.lists() for text in texts if name != "password"]
    context |= {"typed": typed, "posted": posted}
    return render(request, "assessments/not_saved.html", context, status=status)


def requirement_url(assessment: Assessment, number: int, anchor: str = "") -> str:
    return f"{assessment.get_absolute_url()}requirements/{number}/{anchor and '#'}{anchor}"
