"""The API's routes. They stand outside the login wall, and each operation asks for a token."""

from collections.abc import Callable
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import URLPattern, path, re_path
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe

from readygate.api import errors, reference
from readygate.api.definition import api, openapi


@require_safe
def schema(request: HttpRequest) -> HttpResponse:
    return JsonResponse(openapi())


@require_safe
def docs(request: HttpRequest) -> HttpResponse:
    return render(request, "api/reference.html", reference.outline(openapi()))


def unknown(request: HttpRequest) -> HttpResponse:
    return errors.ApiError("not_found", "There is no such operation. /api/v1/docs lists them.").response()


def _opened(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @login_not_required
    @csrf_exempt
    def respond(request: HttpRequest, **arguments: Any) -> HttpResponse:
        response = view(request, **arguments)
        if response.status_code != 405:
            return response
        allowed = response["Allow"]
        return errors.ApiError("wrong_method", f"This address takes {allowed}.", {"Allow": allowed}).response()

    return respond


_operations = [route for route in api.urls[0] if isinstance(route, URLPattern) and route.name != "api-root"]
_routes = [
    *_operations,
    path("openapi.json", schema, name="openapi"),
    path("docs", docs, name="docs"),
    re_path("", unknown, name="unknown"),
]

app_name = "api"
urlpatterns = [URLPattern(route.pattern, _opened(route.callback), name=route.name) for route in _routes]
