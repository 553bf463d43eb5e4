"""Redirecting to the single sign-on provider, and its callback."""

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
from teams.links import hash_token

SignOnView = Callable[[HttpRequest], HttpResponse]


def sign_on_view(view: SignOnView) -> SignOnView:
    @login_not_required
    @wraps(view)
    def wrapper(request: HttpRequest) -> HttpResponse:
        if not settings.OIDC_ISSUER:
            raise Http404
        try:
            return require_GET(view)(request)
        except UserError as error:
            return render(request, "teams/not_admitted.html", {"reason": error}, status=403)

    return wrapper


@sign_on_view
def start(request: HttpRequest) -> HttpResponse:
    """Reached by a link and not a form, so that the CSP's `form-action` need not list the provider's hosts."""
    extra = {"next": get_next_redirect_url(request), "invitation": hash_token(request.GET.get("invitation", ""))}
    return HttpResponseRedirect(oidc.start_login(request, extra))


@sign_on_view
def callback(request: HttpRequest) -> HttpResponse:
    login = oidc.finish_login(request)
    if "held" in login.extra:
        try:
            return credentials.finish_confirmation(request, login)
        except oidc.SignOnError as error:
            context = {"reason": error, "held": login.extra["held"]}
            return render(request, "teams/not_admitted.html", context, status=403)
    user = sso.admit(login, timezone.now())
    auth.logout(request)
    identity = {"subject": login.subject}
    response: HttpResponse = perform_login(request, user, redirect_url=login.extra["next"], signal_kwargs=identity)
    return response
