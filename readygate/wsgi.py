"""The WSGI application."""

from collections.abc import Iterable
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIEnvironment

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import reverse
from django.utils import timezone

import readygate.celery  # noqa: F401  (names the settings, and binds the tasks)
from readygate.ops import heartbeat

MAX_FULL_SIZE_FILES = 10

_django = get_wsgi_application()
reverse("healthz")  # imports every view now, so that the first request does not wait for that
heartbeat.monitor.started_at = timezone.now()

MAX_BODY_BYTES = MAX_FULL_SIZE_FILES * settings.MAX_EVIDENCE_BYTES + 2**20
_scheme = urlsplit(settings.BASE_URL).scheme


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    """Django, with the checks on a body's length that waitress makes and gunicorn does not."""
    if environ.get("PATH_INFO") in settings.PROBES:  # they come by IP address, which ALLOWED_HOSTS may lack
        environ["HTTP_HOST"] = "localhost"
    environ["wsgi.url_scheme"] = _scheme
    length = environ.get("CONTENT_LENGTH")
    if not length and "HTTP_TRANSFER_ENCODING" in environ:  # Django would take the body to be empty
        return _refuse(start_response, "411 Length Required", "Send the body with a Content-Length.")
    if length and int(length) > MAX_BODY_BYTES:
        return _refuse(start_response, "413 Content Too Large", f"A request may carry {MAX_BODY_BYTES // 2**20:,} MB.")
    return _django(environ, start_response)


def _refuse(start_response: StartResponse, status: str, reason: str) -> Iterable[bytes]:
    start_response(status, [("Content-Type", "text/plain")])
    return [f"{reason}\n".encode()]
