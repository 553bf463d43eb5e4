"""Middleware for sessions, required login, the team in addresses, cache headers and the reader's time zone."""

from collections.abc import Callable
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from django.conf import settings
from django.contrib.auth import middleware as auth
from django.contrib.sessions import middleware as sessions
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.cache import add_never_cache_headers

from teams.access import member_of
from teams.addresses import html_with_team, with_team

Handler = Callable[[HttpRequest], HttpResponse]

_known_zones = cache(available_timezones)


class SessionMiddleware(sessions.SessionMiddleware):
    def process_request(self, request: HttpRequest) -> None:
        # PostgreSQL cannot compare text that contains NUL, so looking such a key up would be a server error.
        if "\0" in request.COOKIES.get(settings.SESSION_COOKIE_NAME, ""):
            del request.COOKIES[settings.SESSION_COOKIE_NAME]
        super().process_request(request)


class LoginRequiredMiddleware(auth.LoginRequiredMiddleware):
    def handle_no_permission(self, request: HttpRequest, view_func: Any) -> Any:
        if "HX-Request" in request.headers:
            # htmx would follow a redirect, and put the login page in place of what the person had typed.
            advice = "You are signed out. Sign in from another tab, then try again."
            return HttpResponse(advice, status=401, content_type="text/plain")
        return super().handle_no_permission(request, view_func)


def name_team(get_response: Handler) -> Handler:
    """For someone with several teams, add the page's team to its links, forms and redirect."""

    def respond(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        is_page = not response.streaming and response.get("Content-Type", "").startswith("text/html")
        if is_page and (member := member_of(request)) and member.has_had_other_teams:
            response.content = html_with_team(response.content.decode(), member.team_id)
            if "Location" in response:
                response["Location"] = with_team(response["Location"], member.team_id)
        return response

    return respond


def no_store(get_response: Handler) -> Handler:
    """Keep pages out of every cache, unless their view says otherwise."""

    def respond(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if "Cache-Control" not in response:
            add_never_cache_headers(response)
        return response

    return respond


def reader_time_zone(get_response: Handler) -> Handler:
    """Show times in the zone that `static/page.js` reports, or else in UTC."""

    def respond(request: HttpRequest) -> HttpResponse:
        zone = request.COOKIES.get("zone")
        with timezone.override(zone if zone and zone in _known_zones() else None):
            return get_response(request)

    return respond
