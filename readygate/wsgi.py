"""The app as a web server runs it."""

from collections.abc import Iterable
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIEnvironment

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver
from django.utils import timezone

import readygate.celery  # noqa: F401  (names the settings, and binds the tasks)
from readygate.ops import heartbeat

FULL_SIZE_FILES_A_REQUEST = 10

_django = get_wsgi_application()
get_resolver().reverse_dict  # noqa: B018  (loads every route and view, which the first request would wait for)
heartbeat.listener.started_at = timezone.now()

MAX_BODY = FULL_SIZE_FILES_A_REQUEST * settings.MAX_EVIDENCE_BYTES + 2**20
_scheme = urlsplit(settings.BASE_URL).scheme


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    """Adds what waitress does and gunicorn does not. Probes come by a machine's own address, and name no host."""
    if environ.get("PATH_INFO") in settings.PROBES:
        environ["HTTP_HOST"] = "localhost"
    environ["wsgi.url_scheme"] = _scheme
    length = environ.get("CONTENT_LENGTH")
    if not length and "HTTP_TRANSFER_ENCODING" in environ:  # Django would take the body to be empty
        return _refuse(start_response, "411 Length Required", "Send the body with a Content-Length.")
    if length and int(length) > MAX_BODY:
        return _refuse(start_response, "413 Content Too Large", f"A request may carry {MAX_BODY // 2**20:,} MB.")
    return _django(environ, start_response)


def _refuse(start_response: StartResponse, status: str, reason: str) -> Iterable[bytes]:
    start_response(status, [("Content-Type", "text/plain")])
    return [f"{reason}\n".encode()]
