"""The API's routes. They need no session or CSRF token: each operation asks for an API token."""

from collections.abc import Callable
from typing import Any

from csp.decorators import csp_update
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import URLPattern, path, re_path, reverse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe

from readygate.api import errors
from readygate.api.definition import api, openapi_document


@require_safe
def schema(request: HttpRequest) -> HttpResponse:
    return JsonResponse(openapi_document())


@require_safe
@csp_update({"img-src": "data:"})  # Swagger UI's stylesheet embeds its icons
def docs(request: HttpRequest) -> HttpResponse:
    return api.docs.render_page(request, api)


def unknown(request: HttpRequest) -> HttpResponse:
    return errors.ApiError("not_found", f"There is no such operation. {reverse('api:docs')} lists them.").response()


def _as_api_view(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Exempt a view from login and the CSRF check, and give its status 405 a JSON body."""

    @login_not_required
    @csrf_exempt
    def respond(request: HttpRequest, **arguments: Any) -> HttpResponse:
        response = view(request, **arguments)
        if response.status_code != 405:
            return response
        allowed = response["Allow"]
        return errors.ApiError("wrong_method", f"This address takes {allowed}.", {"Allow": allowed}).response()

    return respond


_routes = [
    path("", unknown, name="api-root"),  # ninja finds the API's prefix by this name
    *(route for route in api.urls[0] if isinstance(route, URLPattern) and route.name != "api-root"),
    path("openapi.json", schema, name="openapi-json"),
    path("docs", docs, name="docs"),
    re_path("", unknown, name="unknown"),
]

app_name = "api"
urlpatterns = [URLPattern(route.pattern, _as_api_view(route.callback), name=route.name) for route in _routes]
