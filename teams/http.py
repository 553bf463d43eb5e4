"""What views and the error handler need to know of a request."""

from django.http import HttpRequest
from django.urls import reverse


def wants_json(request: HttpRequest) -> bool:
    return request.get_preferred_type(["text/html", "application/json"]) == "application/json"


def set_back_url(request: HttpRequest, url: str) -> None:
    """Say where to send the person if the view raises a `UserError`."""
    request.META["readygate.back_url"] = url


def back_url(request: HttpRequest) -> str:
    return request.META.get("readygate.back_url") or reverse("decisions")
