"""Two-step sign-in: codes from an authenticator app, and recovery codes for when it is lost.

Both are rows of allauth's `Authenticator`. Only this module knows their `data`, or calls what `wrap()` returns.
"""

import secrets
from base64 import b32encode
from datetime import datetime

from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.mfa.models import Authenticator
from django.db import transaction
from django.http import HttpRequest

from boundary import vault
from fieldkit.errors import UserError
from teams import rate_limits
from teams.accounts import record_change
from teams.models import User

PURPOSE = "two-step secret"


class WrongCodeError(UserError):
    """The code was not accepted."""


class MFAAdapter(DefaultMFAAdapter):  # type: ignore[misc]
    def encrypt(self, text: str) -> str:
        return vault.encrypt(text, PURPOSE)

    def decrypt(self, encrypted_text: str) -> str:
        return vault.decrypt(encrypted_text, PURPOSE)


def encrypted_secrets() -> list[tuple[str, str]]:
    """Every app's stored secret, with the purpose that `vault.decrypt` needs for it."""
    return [(app.data["secret"], PURPOSE) for app in Authenticator.objects.filter(type=Authenticator.Type.TOTP)]


def new_secret() -> str:
    """A secret for an authenticator app: 160 bits, as RFC 4226 recommends."""
    return b32encode(secrets.token_bytes(20)).decode()


def is_on(user: User) -> bool:
    return bool(Authenticator.objects.filter(user=user).exists())


def recovery_codes_left(user: User) -> int | None:
    """None if two-step sign-in is off, and 0 if the encryption key has changed."""
    codes = Authenticator.objects.filter(user=user, type=Authenticator.Type.RECOVERY_CODES).first()
    try:
        return len(codes.wrap().get_unused_codes()) if codes else None
    except vault.DecryptionError:
        return 0


def describe_state(user: User) -> str:
    """Changes whenever two-step sign-in is turned on or off, or its recovery codes are replaced."""
    codes = Authenticator.objects.filter(user=user, type=Authenticator.Type.RECOVERY_CODES)
    return str(codes.values_list("pk", flat=True).first() or "")


def check_code(request: HttpRequest, user: User, now: datetime) -> None:
    """Check and use up the posted code, if this person has two-step sign-in. Raises `WrongCodeError`.

    Call it outside any transaction, or a rollback would forget a wrong attempt.
    """
    factors = list(Authenticator.objects.filter(user=user))
    if not factors:
        return
    if not (code := request.POST.get("otp", "").strip()):
        raise WrongCodeError("Enter the code from your authenticator app.")
    if not rate_limits.consume(request, action="two_step", user=user):
        raise WrongCodeError("Too many wrong codes. Try again later.")
    try:
        accepted = any(_use_code(factor, user, code, now) for factor in factors)
    except vault.DecryptionError:
        raise WrongCodeError(
            "The server's encryption key has changed, so no code works. Tell whoever runs it."
        ) from None
    if not accepted:
        raise WrongCodeError("That code is wrong or already used. Wait for the next one.")
    rate_limits.clear(request, action="two_step", user=user)


@transaction.atomic
def turn_on(user: User, secret: str, code: str, now: datetime) -> list[str]:
    """Turn on two-step sign-in if `code` matches `secret`, and return new recovery codes."""
    _lock_user(user)
    if is_on(user):
        raise WrongCodeError("Two-step sign-in is already on.")
    data = {"secret": vault.encrypt(secret, PURPOSE)}
    if not Authenticator.objects.create(user=user, type=Authenticator.Type.TOTP, data=data).wrap().validate_code(code):
        raise WrongCodeError("That code is not right. Check that your phone's clock is correct, and try the next one.")
    codes = _create_recovery_codes(user)
    record_change(user, user.signed_as, "member.two_step_on", "Turned on two-step sign-in", now)
    return codes


@transaction.atomic
def renew_recovery_codes(user: User, now: datetime) -> list[str]:
    _lock_user(user)
    if not Authenticator.objects.filter(user=user, type=Authenticator.Type.RECOVERY_CODES).delete()[0]:
        raise WrongCodeError("Two-step sign-in is off.")
    codes = _create_recovery_codes(user)
    record_change(user, user.signed_as, "member.recovery_codes_renewed", "Replaced their recovery codes", now)
    return codes


@transaction.atomic
def turn_off(user: User, actor: str, now: datetime) -> None:
    _lock_user(user)
    if Authenticator.objects.filter(user=user).delete()[0]:
        record_change(user, actor, "member.two_step_off", f"Turned off two-step sign-in for {user.signed_as}", now)


def _create_recovery_codes(user: User) -> list[str]:
    data = {"seed": vault.encrypt(secrets.token_hex(40), PURPOSE), "used_mask": 0}
    factor = Authenticator.objects.create(user=user, type=Authenticator.Type.RECOVERY_CODES, data=data)
    return list(factor.wrap().get_unused_codes())


@transaction.atomic
def _use_code(factor: Authenticator, user: User, code: str, now: datetime) -> bool:
    accepted = bool(factor.wrap().validate_code(code))
    if accepted and factor.type == Authenticator.Type.RECOVERY_CODES:
        record_change(user, user.signed_as, "member.recovery_code_used", "Used a recovery code", now)
    return accepted


def _lock_user(user: User) -> None:
    User.objects.select_for_update(no_key=True).get(pk=user.pk)
