"""Whether anything is watching."""

from django.http import HttpRequest


def page_context(request: HttpRequest) -> dict[str, object]:
    return {}
