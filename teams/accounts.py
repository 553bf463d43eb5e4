"""Changing a person's name and password, and recovery links for a lost password."""

from datetime import datetime

from django.contrib.auth.hashers import make_password
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.core.mail import send_mail
from django.db import transaction
from django.template.loader import render_to_string
from django.utils import timezone

from boundary.ids import is_id
from ledger.chain import append_entry
from teams.invitations import open_invitations
from teams.links import DeadLinkError, build_link
from teams.membership import OPERATOR
from teams.models import User


class _RecoveryTokens(PasswordResetTokenGenerator):
    def _make_hash_value(self, user: User, timestamp: int) -> str:
        return super()._make_hash_value(user, timestamp) + user.sign_out_mark


def record_change(user: User, actor: str, action: str, summary: str, now: datetime) -> None:
    """Enter a change to an account in the ledger of each team that it is active in, or else that it was in."""
    members = user.memberships.order_by("team_id")  # a fixed lock order avoids deadlock
    for member in members.filter(is_active=True) or members:
        append_entry(member.team_id, actor, action, f"member:{member.pk}", summary, now)


@transaction.atomic
def rename(user: User, name: str, now: datetime) -> None:
    """Signatures and ledger entries keep the name that they were made under."""
    if name != user.name:
        User.objects.filter(pk=user.pk).update(name=name)
        record_change(user, user.signed_as, "member.renamed", f"Changed their name to {name}", now)


def change_password(user: User, password: str, now: datetime, *, by_link: bool = False) -> None:
    """Set a person's own password, which ends their sessions and recovery links."""
    user.password = make_password(password)
    summary = "Chose a new password through a recovery link" if by_link else "Changed their password"
    with transaction.atomic():
        user.save(update_fields=["password"])
        record_change(user, user.signed_as, "member.password_changed", summary, now)


@transaction.atomic
def make_recovery_link(user: User, now: datetime) -> str:
    """A link for the operator to pass on, at which the person chooses a new password. The ledger shows it."""
    record_change(user, OPERATOR, "member.recovery_offered", f"Made a recovery link for {user.signed_as}", now)
    return _build_recovery_link(user)


def may_recover(user: User, now: datetime) -> bool:
    """Whether signing in would be of use: they are in a team, or are invited to one."""
    return user.is_active and bool(user.active_memberships or open_invitations(now).filter(email=user.email).exists())


def mail_recovery_link(email: str) -> None:
    """Mail a link to someone who `may_recover`, or say that they use single sign-on. Any other address gets nothing."""
    user = User.objects.filter(email=email).first()
    if user and may_recover(user, timezone.now()):
        link = _build_recovery_link(user) if user.uses_password else None
        body = render_to_string("teams/reset_mail.txt", {"link": link})
        send_mail("Getting back in to Readygate", body, None, [user.email])


def find_user_by_link(token: str) -> User:
    """The person whose recovery link this is. Raises `DeadLinkError` if it no longer works."""
    user_id, _, proof = token.partition(".")
    user = User.objects.filter(pk=user_id).first() if is_id(user_id) else None
    is_genuine = user and user.uses_password and _RecoveryTokens().check_token(user, proof)
    if not (user and is_genuine and may_recover(user, timezone.now())):
        raise DeadLinkError("A recovery link works once, for an hour. The sign-in page says how to get a new one.")
    return user


def _build_recovery_link(user: User) -> str:
    return build_link("teams:recover", token=f"{user.pk}.{_RecoveryTokens().make_token(user)}")
