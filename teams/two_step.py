"""Two-step sign-in: codes from an authenticator app, and recovery codes for when it is lost."""

from datetime import datetime

from allauth.core import ratelimit
from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.mfa.models import Authenticator
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP
from django.db import transaction
from django.http import HttpRequest

from boundary import vault
from fieldkit.errors import UserError
from teams.accounts import record
from teams.models import User

PURPOSE = "two-step secret"


class WrongCodeError(UserError):
    """The code was not accepted. The message says why."""


class Adapter(DefaultMFAAdapter):  # type: ignore[misc]
    def encrypt(self, text: str) -> str:
        return vault.encrypt(text, PURPOSE)

    def decrypt(self, encrypted_text: str) -> str:
        return vault.decrypt(encrypted_text, PURPOSE)


def encrypted_secrets() -> list[tuple[str, str]]:
    """Each with its purpose."""
    return [(one.data["secret"], PURPOSE) for one in Authenticator.objects.filter(type=Authenticator.Type.TOTP)]


def is_on(user: User) -> bool:
    return bool(Authenticator.objects.filter(user=user).exists())


def recovery_codes_left(user: User) -> int | None:
    """None if two-step sign-in is off."""
    codes = Authenticator.objects.filter(user=user, type=Authenticator.Type.RECOVERY_CODES).first()
    return codes and len(RecoveryCodes(codes).get_unused_codes())


def check(request: HttpRequest, user: User, now: datetime) -> None:
    """Spend the posted code, if this person has two-step sign-in. Call it outside any transaction."""
    factors = list(Authenticator.objects.filter(user=user))
    if not factors:
        return
    if not (code := request.POST.get("otp", "").strip()):
        raise WrongCodeError("Enter the code from your authenticator app.")
    if not ratelimit.consume(request, action="two_step", user=user):
        raise WrongCodeError("Too many wrong codes. Try again later.")
    try:
        spent = next((factor for factor in factors if _spend(factor, user, code, now)), None)
    except vault.DecryptionError:
        raise WrongCodeError(
            "The server's encryption key has changed, so no code works. Tell whoever runs it."
        ) from None
    if spent is None:
        raise WrongCodeError("That code is wrong or already used. Wait for the next one.")
    ratelimit.clear(request, action="two_step", user=user)


@transaction.atomic
def turn_on(user: User, secret: str, code: str, now: datetime) -> list[str]:
    """`code` shows that the person's app holds `secret`. The recovery codes that are returned are shown only now."""
    _lock(user)
    if is_on(user):
        raise WrongCodeError("Two-step sign-in is already on.")
    if not TOTP.activate(user, secret).validate_code(code):
        raise WrongCodeError("That code is not right. Check that your phone's clock is correct, and try the next one.")
    codes: list[str] = RecoveryCodes.activate(user).get_unused_codes()
    record(user, user.signed_as, "member.two_step_on", "Turned on two-step sign-in", now)
    return codes


@transaction.atomic
def renew_recovery_codes(user: User, now: datetime) -> list[str]:
    _lock(user)
    if not Authenticator.objects.filter(user=user, type=Authenticator.Type.RECOVERY_CODES).delete()[0]:
        raise WrongCodeError("Two-step sign-in is off.")
    codes: list[str] = RecoveryCodes.activate(user).get_unused_codes()
    record(user, user.signed_as, "member.recovery_codes_renewed", "Replaced their recovery codes", now)
    return codes


@transaction.atomic
def turn_off(user: User, actor: str, now: datetime) -> None:
    _lock(user)
    if Authenticator.objects.filter(user=user).delete()[0]:
        record(user, actor, "member.two_step_off", f"Turned off two-step sign-in for {user.signed_as}", now)


@transaction.atomic
def _spend(factor: Authenticator, user: User, code: str, now: datetime) -> bool:
    if factor.type == Authenticator.Type.TOTP:
        return bool(TOTP(factor).validate_code(code))
    if spent := bool(RecoveryCodes(factor).validate_code(code)):
        record(user, user.signed_as, "member.recovery_code_used", "Used a recovery code", now)
    return spent


def _lock(user: User) -> None:
    User.objects.select_for_update(no_key=True).get(pk=user.pk)
