"""Asking a signed-in person to prove again who they are."""

from allauth.core import ratelimit
from django.http import HttpRequest
from django.utils.crypto import salted_hmac


class NotConfirmed(Exception):
    """The person did not prove who they are. The message says why."""


def confirm_identity(request: HttpRequest) -> None:
    """Check the credentials posted with `teams/credentials.html`, as signing asks each time.

    Call it outside any transaction: wrong attempts are counted in the database, and a rollback would forget them.
    """
    password = request.POST.get("password")
    if not password:
        raise NotConfirmed("Enter your password.")
    if not ratelimit.consume(request, action="confirm_identity"):
        raise NotConfirmed("Too many wrong passwords. Wait five minutes and try again.")
    if not request.user.check_password(password):
        raise NotConfirmed("That password is not right.")
    ratelimit.clear(request, action="confirm_identity")


def demo_password() -> str:
    """The password of the demo's people. It comes from the secret key, so no two installations share it."""
    return salted_hmac("teams.credentials.demo_password", "", algorithm="sha256").hexdigest()[:32]
