"""Naming a page's team in its addresses, so that each tab stays in the team that it shows.

Views and templates deal in plain paths. `teams.middleware.name_team` adds the team to what they send, and `team_view`
takes it off again. Someone who has only ever been in one team gets plain addresses.
"""

import re
from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest, QueryDict

from teams.models import Member

TEAM_PARAMETER = "in_team"

# Text and attribute values have their quotes and angle brackets escaped, so these match only markup.
_ADDRESS = re.compile(r'(\s(?:href|action|formaction|hx-get|hx-post)=")([^"]*)')
_GET_FORM = re.compile(r'<form\b(?![^>]*\smethod="post")[^>]*>')
_NAMES_TEAM = re.compile(rf"[?&;]{TEAM_PARAMETER}=")


def with_team(address: str, team_id: int, ampersand: str = "&") -> str:
    """The address with the team added, unless it names one or is not that of one of our pages."""
    target, mark, fragment = address.partition("#")
    if (
        not target.startswith(("/", "?"))
        or target.startswith(("//", settings.STATIC_URL))
        or _NAMES_TEAM.search(target)
    ):
        return address
    path, _, query = target.partition("?")
    return f"{path}?{query}{ampersand if query else ''}{TEAM_PARAMETER}={team_id}{mark}{fragment}"


def html_with_team(html: str, team_id: int) -> str:
    """Add the team to every link and form. A GET form needs a field, since it drops the query of its action."""
    html = _ADDRESS.sub(lambda match: match[1] + with_team(match[2], team_id, "&amp;"), html)
    return _GET_FORM.sub(rf'\g<0><input type="hidden" name="{TEAM_PARAMETER}" value="{team_id}">', html)


def take_named_team(request: HttpRequest, member: Member) -> str | None:
    """The id of the team that a request is for, or None for an address that was typed or came from elsewhere.

    `member` is any of the person's memberships. The parameter is removed from the query, so that no view sees it.
    """
    named = request.GET.get(TEAM_PARAMETER)
    if named is not None:
        query = request.GET.copy()
        del query[TEAM_PARAMETER]
        request.GET = query  # type: ignore[assignment]
        request.META["QUERY_STRING"] = query.urlencode()
    named = request.POST.get(TEAM_PARAMETER, named)
    return _referring_team(request, member) if named is None and member.has_had_other_teams else named


def _referring_team(request: HttpRequest, member: Member) -> str | None:
    """The team of the page that made the request. This covers scripts, and pages drawn before a second team."""
    referrer = request.headers.get("Referer", "")
    if not referrer.startswith((f"{settings.BASE_URL}/", request.build_absolute_uri("/"))):
        return None
    return QueryDict(urlsplit(referrer).query).get(TEAM_PARAMETER, str(member.first_team_id))
