"""Finding a team's assessment for a view."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import Http404, HttpRequest

from assessments.models import Assessment
from assessments.services.locks import find_assessment
from teams.access import View, require, team_view
from teams.http import set_back_url
from teams.models import Member, Role


def assessment_view(*roles: Role) -> Callable[[View], View]:
    """Call the view as `view(request, member, assessment, ...)`: 404 for another team's, 403 without one of `roles`."""

    def decorate(view: View) -> View:
        @team_view()
        @wraps(view)
        def fetched(request: HttpRequest, member: Member, pk: int, **kwargs: Any) -> Any:
            assessment = find_assessment(pk)
            if assessment is None or assessment.team_id != member.team_id:
                raise Http404
            if roles:
                require(member, *roles)
            number = request.POST.get("requirement", "")
            back = requirement_url(assessment, int(number)) if number.isdecimal() else assessment.get_absolute_url()
            set_back_url(request, back)
            return view(request, member, assessment, **kwargs)

        return fetched

    return decorate


def requirement_url(assessment: Assessment, number: int, anchor: str = "") -> str:
    return f"{assessment.get_absolute_url()}requirements/{number}/{anchor and '#'}{anchor}"
