"""Finding the member behind a request, and checking their role."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any

from django.contrib.auth.signals import user_logged_in
from django.core.exceptions import PermissionDenied
from django.dispatch import receiver
from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.utils import timezone

from teams.addresses import take_named_team
from teams.models import Member, Role, User

View = Callable[..., HttpResponseBase]

SIGNED_IN_AT = "signed_in_at"  # a session key. A session that lacks it is older than any deactivation
_ACTING = "readygate.member"  # a key of `request.META`


@receiver(user_logged_in)
def note_sign_in(request: HttpRequest, **details: Any) -> None:
    request.session[SIGNED_IN_AT] = timezone.now().timestamp()


def memberships_of(request: HttpRequest) -> list[Member]:
    """The person's active memberships, less any that were deactivated at some time since this session began."""
    user = getattr(request, "user", None)  # an error page can render before the authentication middleware has run
    if not (user and user.is_authenticated):
        return []
    since = request.session.get(SIGNED_IN_AT, 0)
    members: list[Member] = user.active_memberships
    return [member for member in members if not member.deactivated_at or member.deactivated_at.timestamp() < since]


def member_of(request: HttpRequest) -> Member | None:
    """The member that `team_view` chose, or on any other page the one last used."""
    acting: Member | None = request.META.get(_ACTING)
    return acting or next(iter(memberships_of(request)), None)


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
            request.META[_ACTING] = member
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
                for other in [other for other in memberships_of(request) if other != member]:
                    with suppress(Http404):
                        response = call_as(other, request, kwargs)
                        _switch_team(request, other)
                        return response
                request.META[_ACTING] = member
                raise

        return wrapper

    return decorate


def _requested_member(request: HttpRequest) -> Member:
    """The membership that the request names, or else the one last used."""
    active = signed_in(request).active_memberships
    if not active:
        raise PermissionDenied("Your account is not active in any team. Open an invitation, or ask an admin for one.")
    team_id = take_named_team(request, active[0])
    for member in memberships_of(request):
        if team_id in (None, str(member.team_id)):
            if member != member_of(request):
                _switch_team(request, member)
            return member
    if any(team_id in (None, str(member.team_id)) for member in active):
        raise PermissionDenied("You signed in before your access to that team was ended. Sign out, and sign in again.")
    raise PermissionDenied("That is for a team that you are not in, or are no longer in. Nothing was done.")


def _switch_team(request: HttpRequest, member: Member) -> None:
    if "HX-Request" not in request.headers:  # background polling from another tab must not switch the team
        member.enter(timezone.now())
