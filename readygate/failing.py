"""The answer to a page's request that failed on the server."""

import sys

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views import defaults

from assessments.views.fetching import wants_json
from boundary import files
from evidence import room

NOT_SAVED = f"Not saved. {room.FULL}"


def server_error(request: HttpRequest) -> HttpResponse:
    """Names a damaged file or a full disk. Django calls this while it handles the error, even a middleware's."""
    error = sys.exception()
    if isinstance(error, files.Damaged):
        return render(request, "damaged.html", {"cause": error.for_people}, status=500)
    if not room.has_run_out(error):
        return defaults.server_error(request)
    if wants_json(request):  # as autosave.js and upload.js each read it
        status = f'{NOT_SAVED} <button class="small">Try again</button>'
        return JsonResponse({"status": status, "errors": [NOT_SAVED]}, status=507)
    return render(None, "507.html", {"cause": room.FULL}, status=507)
