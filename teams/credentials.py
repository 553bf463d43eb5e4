"""Asking a signed-in person to prove again who they are.

Someone with a password types it into the form. For someone with single sign-on the form is held back while they sign
in afresh at the provider, and is then sent again with a confirmation that is good once, for that form alone.
"""

import json
from typing import Any, NoReturn

from allauth.core import ratelimit
from allauth.core.exceptions import ImmediateHttpResponse
from django.conf import settings
from django.core.cache import cache
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.crypto import salted_hmac

from fieldkit.errors import UserError
from teams import oidc, two_step
from teams.access import signed_in
from teams.links import hashed, new_token

CONFIRMATION_SECONDS = 300
PROOFS = ("csrfmiddlewaretoken", "password", "otp", "confirmation")


class IdentityError(UserError):
    """The person did not prove who they are. The message says why."""


def confirm_identity(request: HttpRequest) -> None:
    """Check the credentials posted with `teams/credentials.html`, as signing asks each time.

    Call it before changing anything, since it may end the request to send the person to their provider, and outside
    any transaction: wrong attempts are counted in the database, and a rollback would forget them.
    """
    user = signed_in(request)
    if user.uses_sso:
        _confirm_by_provider(request)
    elif user.uses_password:
        _confirm_by_password(request)
    else:
        raise IdentityError(f"Passwords are turned off. Sign out, and sign in with {settings.OIDC_NAME}.")


def welcome_back(request: HttpRequest, visitor: oidc.Visitor) -> HttpResponse:
    """Give the held form its confirmation, if the provider has just seen the person who is signed in here."""
    user, held = request.user, visitor.errand["held"]
    if not (user.is_authenticated and user.uses_sso and user.sso_subject == visitor.subject):
        raise oidc.SignOnError(f"You signed in to {settings.OIDC_NAME} as someone else.")
    if not visitor.fresh:
        raise oidc.SignOnError(
            f"{settings.OIDC_NAME} did not show that you signed in just now. It must honour prompt=login, and send "
            "auth_time."
        )
    confirmation = new_token()
    cache.set(_key(request, held, confirmation), True, CONFIRMATION_SECONDS)
    return render(request, "teams/confirmed.html", {"held": held, "confirmation": confirmation})


def demo_password() -> str:
    """The password of the demo's people. It comes from the secret key, so no two installations share it."""
    return salted_hmac("teams.credentials.demo_password", "", algorithm="sha256").hexdigest()[:32]


def _confirm_by_password(request: HttpRequest) -> None:
    password = request.POST.get("password")
    if not password:
        raise IdentityError("Enter your password.")
    if not ratelimit.consume(request, action="confirm_identity"):
        raise IdentityError("Too many wrong passwords. Wait five minutes and try again.")
    if not request.user.check_password(password):
        raise IdentityError("That password is not right.")
    ratelimit.clear(request, action="confirm_identity")
    try:
        two_step.check(request, signed_in(request), timezone.now())
    except two_step.WrongCodeError as refusal:
        raise IdentityError(str(refusal)) from None


def _confirm_by_provider(request: HttpRequest) -> None:
    fields = [(name, text) for name, texts in request.POST.lists() for text in texts if name not in PROOFS]
    held = {"path": request.get_full_path(), "fields": fields}
    confirmation = request.POST.get("confirmation", "")
    key = _key(request, held, confirmation)
    if not cache.get(key):
        _leave_for_provider(request, held)
    try:
        two_step.check(request, signed_in(request), timezone.now())
    except two_step.WrongCodeError as refusal:
        again = {"held": held, "confirmation": confirmation, "error": refusal}
        raise ImmediateHttpResponse(render(request, "teams/confirmed.html", again, status=400)) from None
    if not cache.delete(key):
        raise IdentityError("That confirmation has just been used.")


def _leave_for_provider(request: HttpRequest, held: dict[str, Any]) -> NoReturn:
    try:
        address = oidc.departure(request, {"held": held}, fresh=True)
    except oidc.SignOnError as refusal:
        raise IdentityError(str(refusal)) from None
    # Not a redirect: browsers hold each one that follows a form to `form-action`, and providers redirect in turn.
    response = render(request, "teams/leaving.html", {"address": address})
    response["Refresh"] = f"0; url={address}"
    raise ImmediateHttpResponse(response)


def _key(request: HttpRequest, held: dict[str, Any], confirmation: str) -> str:
    return f"confirmed:{hashed(json.dumps([request.session.session_key, held['path'], held['fields'], confirmation]))}"
