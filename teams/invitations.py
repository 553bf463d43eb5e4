"""Joining a team by a link that an admin made."""

import logging
from collections.abc import Collection
from datetime import datetime, timedelta

from django.core.mail import send_mail
from django.db import transaction
from django.db.models import QuerySet
from django.template.loader import render_to_string
from django.urls import reverse

from fieldkit.errors import UserError
from ledger.chain import append_entry
from ledger.models import Entry, Head
from teams.links import DeadLinkError, RepeatError, build_link, hash_token, new_token
from teams.membership import add_member, describe_roles, lock_team
from teams.models import Invitation, Member, Role, User
from teams.notices import notify_members

LIFETIME = timedelta(days=7)

logger = logging.getLogger(__name__)


def open_invitations(now: datetime) -> QuerySet[Invitation]:
    return Invitation.objects.filter(expires_at__gt=now)


def invited_emails(team_id: int, role: Role, now: datetime) -> list[str]:
    """The addresses of those who are invited to a role, and have not joined."""
    invitations = open_invitations(now).filter(team=team_id).order_by("email")
    return [invitation.email for invitation in invitations if role in invitation.roles]


def ledger_position(team_id: int) -> int:
    return Head.objects.filter(team_id=team_id).values_list("sequence", flat=True).first() or 0


@transaction.atomic
def invite(
    admin: Member, email: str, roles: Collection[Role], now: datetime, seen: int | None = None
) -> tuple[Invitation, str]:
    """Create an invitation, replacing any to this address. Also returns its link, which is not stored.

    `seen` is the `ledger_position` when the admin's form was drawn. What was done for the address since is not undone.
    """
    team = lock_team(admin)
    email = email.lower()
    token = new_token()
    if team.members.filter(user__email=email, is_active=True).exists():
        raise UserError(f"{email} is already in this team.")
    if seen is not None:
        _refuse_repeat(team.pk, email, seen)
    team.invitations.filter(email=email).delete()
    invitation = team.invitations.create(
        email=email,
        roles=[role for role in Role if role in roles],
        invited_by=admin,
        token_hash=hash_token(token),
        expires_at=now + LIFETIME,
    )
    summary = f"Invited {email} as {describe_roles(roles)}"
    append_entry(team.pk, admin.signed_as, "invitation.made", f"invitation:{invitation.pk}", summary, now, email=email)
    return invitation, build_link("teams:join", token)


def _refuse_repeat(team_id: int, email: str, seen: int) -> None:
    since = Entry.objects.filter(
        team_id=team_id, sequence__gt=seen, action__in=["invitation.made", "invitation.revoked"]
    )
    if last := since.filter(data__email=email).order_by("sequence").last():
        raise RepeatError(
            f"Since this form was opened: {last.summary} ({last.actor_name}). That stands. Send the form again to make "
            "a new link, which ends any earlier one."
        )


def mail_invitation(invitation: Invitation, link: str) -> bool:
    """Return whether the mail server accepted the message. The invitation stands either way."""
    body = render_to_string("teams/invitation_mail.txt", {"invitation": invitation, "link": link})
    try:
        send_mail(f"Join {invitation.team.name} on Readygate", body, None, [invitation.email])
    except (OSError, ValueError) as error:
        logger.warning("Could not mail invitation %s: %s", invitation.pk, error)
        return False
    return True


@transaction.atomic
def revoke(admin: Member, invitation: Invitation, now: datetime) -> None:
    team = lock_team(admin)
    if not team.invitations.filter(pk=invitation.pk).delete()[0]:
        raise UserError(f"The invitation to {invitation.email} has just been used or revoked.")
    summary = f"Revoked the invitation to {invitation.email}"
    append_entry(
        team.pk,
        admin.signed_as,
        "invitation.revoked",
        f"invitation:{invitation.pk}",
        summary,
        now,
        email=invitation.email,
    )


def find(token: str, now: datetime) -> Invitation:
    return _find_by_hash(hash_token(token), now)


def _find_by_hash(token_hash: str, now: datetime) -> Invitation:
    invitations = open_invitations(now).select_related("team", "invited_by__user")
    if invitation := invitations.filter(token_hash=token_hash).first():
        return invitation
    raise DeadLinkError(
        f"An invitation works once, for {LIFETIME.days} days, unless it is revoked. "
        "If you have already joined, sign in. If not, ask an admin for a new link."
    )


def find_account(invitation: Invitation) -> User | None:
    return User.objects.filter(email=invitation.email).first()


@transaction.atomic
def accept(invitation: Invitation, user: User, now: datetime) -> Member:
    """Join as `user`: the signed-in owner of the invited address, or a `new_user` if the address has no account."""
    lock_team(invitation.invited_by)
    invitation = _find_by_hash(invitation.token_hash, now)  # it may have gone while we waited for the lock
    account = find_account(invitation)
    if user.email != invitation.email or (account and account != user):
        raise UserError(f"Sign in as {invitation.email} to accept this invitation.")
    member = add_member(invitation.team, user, [Role(role) for role in invitation.roles], user.signed_as, now)
    member.enter(now)
    text = f"{user.name} joined as {describe_roles(invitation.roles)}."
    notify_members([invitation.invited_by_id], text, reverse("teams:team"))
    return member
