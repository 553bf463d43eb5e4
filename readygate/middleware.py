"""What every request passes through for the server's sake: its log line, storable text and an error page."""

import logging
import time
from http import HTTPMethod, HTTPStatus
from typing import Any

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.template.loader import render_to_string

from readygate.ops import metrics
from readygate.ops.logs import route_of
from teams.middleware import Handler

logger = logging.getLogger("readygate.requests")


def observed(get_response: Handler) -> Handler:
    timings = metrics.requests() if settings.METRICS_TOKEN else None

    def respond(request: HttpRequest) -> HttpResponse:
        started = time.perf_counter()
        response = get_response(request)
        seconds, status, route = time.perf_counter() - started, response.status_code, route_of(request)
        method = request.method if request.method in HTTPMethod.__members__ else "other"  # labels must be few
        fields = {"method": method, "route": route, "status": status, "ms": round(seconds * 1000, 1)}
        logger.info("%s %s %s", method, route, status, extra={"fields": fields})
        if timings:
            timings.labels(method, route, status).observe(seconds)
        return response

    return respond


def wrong_method_page(get_response: Handler) -> Handler:
    """Django answers a wrong method with an empty page, and has no handler for it."""

    def respond(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if response.status_code == HTTPStatus.METHOD_NOT_ALLOWED and not response.content:
            response.content = render_to_string("405.html", request=request)
        return response

    return respond


class storable_text:
    """Keeps NUL from pages' views: PostgreSQL can neither store it nor look for it. The API refuses it by field."""

    def __init__(self, get_response: Handler) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        return self.get_response(request)

    def process_view(self, request: HttpRequest, view: Any, *arguments: Any) -> None:
        if getattr(view, "csrf_exempt", False):  # its body is unread, and stays so until the caller is known
            return
        if "\0" in request.path:
            raise Http404
        request.GET, request.POST = _without_nul(request.GET), _without_nul(request.POST)


def _without_nul(fields: QueryDict) -> Any:
    if not any("\0" in value for _, values in fields.lists() for value in values):
        return fields
    clean = fields.copy()
    for name, values in fields.lists():
        clean.setlist(name, [value.replace("\0", "") for value in values])
    return clean
