"""Leaving for the single sign-on provider, and coming back."""

from collections.abc import Callable
from functools import wraps

from allauth.account.utils import get_next_redirect_url, perform_login
from django.conf import settings
from django.contrib import auth
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_GET

from fieldkit.errors import UserError
from teams import credentials, oidc, sso
from teams.links import DeadLinkError, hashed

Step = Callable[[HttpRequest], HttpResponse]


def sign_on_step(view: Step) -> Step:
    @login_not_required
    @wraps(view)
    def checked(request: HttpRequest) -> HttpResponse:
        if not settings.OIDC_ISSUER:
            raise Http404
        try:
            return require_GET(view)(request)
        except (oidc.SignOnError, UserError, DeadLinkError) as refusal:
            return render(request, "teams/not_admitted.html", {"reason": refusal}, status=403)

    return checked


@sign_on_step
def leave(request: HttpRequest) -> HttpResponse:
    """Reached by a link, so that `form-action` need not name the provider or wherever it redirects to."""
    errand = {"next": get_next_redirect_url(request), "invitation": hashed(request.GET.get("invitation", ""))}
    return HttpResponseRedirect(oidc.departure(request, errand))


@sign_on_step
def callback(request: HttpRequest) -> HttpResponse:
    visitor = oidc.arrival(request)
    if "held" in visitor.errand:
        try:
            return credentials.welcome_back(request, visitor)
        except oidc.SignOnError as refusal:
            context = {"reason": refusal, "held": visitor.errand["held"]}
            return render(request, "teams/not_admitted.html", context, status=403)
    user = sso.admit(visitor, timezone.now())
    auth.logout(request)
    proved = {"subject": visitor.subject}
    response: HttpResponse = perform_login(request, user, redirect_url=visitor.errand["next"], signal_kwargs=proved)
    return response
