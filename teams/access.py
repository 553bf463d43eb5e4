"""Finding the member behind a request, and checking their role."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.utils import timezone

from teams.models import Member, Role, User

View = Callable[..., HttpResponseBase]

TEAM_PARAMETER = "in_team"  # names the team that a request is for: in every form, and in some links


def member_of(request: HttpRequest) -> Member | None:
    user = getattr(request, "user", None)  # an error page can render before the authentication middleware has run
    return user.member if user and user.is_authenticated else None


def signed_in(request: HttpRequest) -> User:
    if not request.user.is_authenticated:
        raise PermissionDenied("Sign in first.")
    return request.user


def require_role(member: Member, *roles: Role) -> None:
    """Raise `PermissionDenied` unless the member has one of the roles."""
    if not member.holds(*roles):
        raise PermissionDenied(f"This needs the {' or '.join(roles)} role.")


def team_view(*roles: Role) -> Callable[[View], View]:
    """Call the view as `view(request, member, ...)`, for a member with one of `roles` (any member, if none).

    A view that takes an id names no roles here: it fetches within `member.team` and then calls `require_role`, so that
    outsiders get 404 and the wrong role 403. If a GET's id is in another of the person's teams, they switch to it.
    """

    def decorate(view: View) -> View:
        def call_as(member: Member, request: HttpRequest, kwargs: dict[str, Any]) -> HttpResponseBase:
            signed_in(request).member = member
            if roles:
                require_role(member, *roles)
            return view(request, member, **kwargs)

        @wraps(view)
        def wrapper(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
            member = _requested_member(request)
            try:
                return call_as(member, request, kwargs)
            except Http404:
                if request.method != "GET" or not kwargs:
                    raise
                others = [other for other in Member.of(member.user_id) if other != member]
                for other in others:
                    with suppress(Http404):
                        response = call_as(other, request, kwargs)
                        _switch_team(request, other)
                        return response
                signed_in(request).member = member
                raise

        return wrapper

    return decorate


def _requested_member(request: HttpRequest) -> Member:
    """The membership that the form or link names, or else the one last used."""
    member = member_of(request)
    if member is None:
        raise PermissionDenied("Your account is not active in any team. Ask an admin to let you in.")
    team_id = (request.POST if request.method == "POST" else request.GET).get(TEAM_PARAMETER)
    if team_id in (None, str(member.team_id)):
        return member
    for other in Member.of(member.user_id):
        if team_id == str(other.team_id):
            _switch_team(request, other)
            return other
    raise PermissionDenied("That is for a team that you are not in, or are no longer in. Nothing was done.")


def _switch_team(request: HttpRequest, member: Member) -> None:
    if "HX-Request" not in request.headers:  # background polling from another tab must not switch the team
        member.enter(timezone.now())
