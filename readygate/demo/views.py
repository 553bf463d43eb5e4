"""One-click sign-in and the vendor's buttons. Outside the demo these pages do not exist."""

from collections.abc import Callable
from datetime import datetime
from functools import wraps
from typing import Any
from urllib.parse import urljoin

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.html import format_html
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.csrf import csrf_exempt, csrf_protect
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRefresh, HttpResponseStopPolling

from ledger.models import Head
from readygate.demo import news, people, vendor
from teams.access import View, team_view
from teams.models import Member, User

EDITS: dict[str, Callable[[], str]] = {
    "alias": vendor.move_alias,
    "price": vendor.change_price,
    "card": vendor.revise_card,
    "noise": vendor.make_noise,
}
AWAITED = "demo_edit"  # in the session, from a press until its outcome is told


def demo_only(view: View) -> View:
    protected = csrf_protect(view)

    @csrf_exempt  # checked after the 404, so that a real installation gives no sign of these pages
    @wraps(view)
    def checked(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
        if not settings.DEMO:
            raise Http404
        return protected(request, **kwargs)

    return checked


def _next(request: HttpRequest) -> str:
    path = request.POST.get("next", "")
    return path if url_has_allowed_host_and_scheme(path, None) else "/"


@login_not_required
@demo_only
@require_POST
def sign_in(request: HttpRequest) -> HttpResponse:
    auth.login(request, get_object_or_404(User, email=people.email_of(request.POST.get("role", ""))))
    return HttpResponseRedirect(_next(request))


@demo_only
@require_POST
@team_view()
def edit_vendor(request: HttpRequest, member: Member) -> HttpResponse:
    edit = EDITS.get(request.POST.get("edit", ""))
    if edit is None:
        raise Http404
    # A press that comes before the last one's outcome is told together with it.
    awaited = request.session.get(AWAITED) or {
        "said": [],
        "sequence": Head.objects.get(team_id=member.team_id).sequence,
    }
    try:
        said = [*awaited["said"], edit()][-len(EDITS) :]
    except vendor.Unrecognised as error:
        messages.error(request, str(error))
    else:
        request.session[AWAITED] = awaited | {"said": said, "at": timezone.now().isoformat(), "page": _next(request)}
    return HttpResponseRedirect(_next(request))


@demo_only
@require_GET
@team_view()
def outcome(request: HttpRequest, member: Member) -> HttpResponse:
    """Polled after a press. Without JavaScript it is a link, which leads back to the page of the press."""
    awaited, polled = request.session.get(AWAITED), "HX-Request" in request.headers
    if awaited is None:
        return HttpResponseStopPolling() if polled else HttpResponseRedirect("/")
    found = news.since(member.team, datetime.fromisoformat(awaited["at"]), awaited["sequence"], timezone.now())
    if found is None:
        return HttpResponse(status=204) if polled else HttpResponseRedirect(awaited["page"])
    del request.session[AWAITED]
    told = format_html("{} {}", " ".join(awaited["said"]), found)
    showing = request.headers.get("HX-Current-URL", "").partition("#")[0]
    if polled and showing != urljoin(showing, awaited["page"]):
        return HttpResponseStopPolling(told)  # they have moved on, and may be typing
    messages.info(request, told)
    return HttpResponseClientRefresh() if polled else HttpResponseRedirect(awaited["page"])
