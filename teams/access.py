"""Who is asking, and whether their role lets them."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.http.response import HttpResponseBase

from teams.credentials import demo_password
from teams.models import Member, Role

View = Callable[..., HttpResponseBase]


def member_of(request: HttpRequest) -> Member | None:
    user = getattr(request, "user", None)  # an error page can be drawn before anyone is identified
    return user.member if user and user.is_authenticated else None


def require(member: Member, *roles: Role) -> None:
    if not member.holds(*roles):
        raise PermissionDenied(f"This needs the {' or '.join(roles)} role.")


def team_view(*roles: Role) -> Callable[[View], View]:
    """Call the view as `view(request, member, ...)`, for a member with one of `roles` (any member, if none).

    A view that takes an id names no roles here: it fetches within `member.team` and then calls `require`, so that
    outsiders get 404 and the wrong role 403.
    """

    def decorate(view: View) -> View:
        @wraps(view)
        def checked(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
            member = member_of(request)
            if member is None:
                raise PermissionDenied("Your account is not active in any team. Ask an admin to let you in.")
            if roles:
                require(member, *roles)
            return view(request, member, **kwargs)

        return checked

    return decorate


def page_context(request: HttpRequest) -> dict[str, object]:
    member = member_of(request)
    return {
        "member": member,
        "unread": member.unread if member else 0,
        "demo": settings.DEMO,
        "demo_password": demo_password if settings.DEMO else None,
    }
