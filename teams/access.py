"""Who is asking, and whether their role lets them."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.http.response import HttpResponseBase

from teams.models import Member, Role

View = Callable[..., HttpResponseBase]


def member_of(request: HttpRequest) -> Member | None:
    if "member" not in request.__dict__:
        members = Member.objects.select_related("team", "user").filter(is_active=True)
        request.__dict__["member"] = members.filter(user_id=request.user.pk or 0).first()
    member: Member | None = request.__dict__["member"]
    return member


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
                raise PermissionDenied("You are not a member of any team. Ask an admin for an invitation.")
            if roles:
                require(member, *roles)
            return view(request, member, **kwargs)

        return checked

    return decorate


def page_context(request: HttpRequest) -> dict[str, object]:
    member = member_of(request) if hasattr(request, "user") else None
    return {"member": member, "unread": member.notices.filter(read_at=None).count if member else 0}
