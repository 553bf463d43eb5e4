"""Whom single sign-on admits: a member or an invited person by verified address once, and by subject ever after."""

from datetime import datetime

from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction

from teams import invitations
from teams.accounts import record
from teams.forms import NameField
from teams.membership import OPERATOR, new_user
from teams.models import User
from teams.oidc import SignOnError, Visitor


def admit(visitor: Visitor, now: datetime) -> User:
    """The visitor's account. Someone new gets one, by accepting the invitation that they came from or their latest."""
    user = User.objects.filter(sso_issuer=settings.OIDC_ISSUER, sso_subject=visitor.subject).first()
    email = user.email if user else _address_of(visitor)
    if user is None and (user := User.objects.filter(email=email).first()) and user.uses_sso:
        raise SignOnError(
            f"{email} belongs here to another account at {settings.OIDC_NAME}. If yours was made anew, "
            "ask whoever runs the server to unlink the old one."
        )
    offers = list(invitations.open_invitations(now).filter(email=email).order_by("-pk"))
    if not offers and not (user and user.member):
        raise SignOnError(f"{email} is not active in any team here. Ask an admin for an invitation.")
    if user:
        return user
    chosen = next((offer for offer in offers if offer.token_hash == visitor.errand.get("invitation")), offers[0])
    return invitations.accept(chosen, new_user(email, _name_of(visitor, email), None), now).user


@transaction.atomic
def link(user: User, subject: str, now: datetime) -> None:
    """Hand the account to the provider. Its password and sessions end, or they would outlast a ban there."""
    user.sso_issuer, user.sso_subject, user.password = settings.OIDC_ISSUER, subject, make_password(None)
    unlinked = User.objects.filter(pk=user.pk).exclude(sso_issuer=user.sso_issuer)
    try:
        linked = unlinked.update(sso_issuer=user.sso_issuer, sso_subject=subject, password=user.password)
    except IntegrityError:
        linked = 0
    if not linked:
        raise SignOnError("Another sign-in has just linked this account. Sign in again.")
    record(user, user.signed_as, "member.sso_linked", f"Now signs in with {settings.OIDC_NAME}", now)


@transaction.atomic
def unlink(user: User, now: datetime) -> None:
    """The operator's way to free an account, which ends its sessions. The next sign-on links it again."""
    user.sso_issuer, user.sso_subject, user.password = "", "", make_password(None)
    user.save(update_fields=["sso_issuer", "sso_subject", "password"])
    record(user, OPERATOR, "member.sso_unlinked", f"Unlinked {user.signed_as} from single sign-on", now)


def _address_of(visitor: Visitor) -> str:
    if not isinstance(visitor.verified_email, str):
        raise SignOnError(f"{settings.OIDC_NAME} did not say that your email address is verified.")
    # Lower-casing turns some other letters into ASCII ones, which would let one address pose as another.
    return visitor.verified_email.lower() if visitor.verified_email.isascii() else visitor.verified_email


def _name_of(visitor: Visitor, email: str) -> str:
    try:
        return str(NameField("Name").clean(visitor.name))
    except ValidationError:
        return email.partition("@")[0][:120]
