"""Founding a team, and changing who is in it and what they may do."""

from collections.abc import Collection
from datetime import datetime

from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from fieldkit.errors import UserError
from fieldkit.wording import listed
from ledger.chain import SYSTEM, append_entry
from teams import tokens
from teams.access import require_role
from teams.models import Invitation, Member, Role, Team, User
from teams.notices import Roster, notify_members
from teams.signals import reviewer_removed

FOUNDER_ROLES = (Role.ADMIN, Role.LEAD, Role.REVIEWER)  # so that one person can sign a first decision
MAX_TEAMS_PER_USER = 50
OPERATOR = "The server's operator"


def new_user(email: str, name: str, password: str | None) -> User:
    """An unsaved account, which `add_member` saves. Hashing is slow, so call this outside a transaction."""
    user = User(email=email.lower(), name=name)
    user.set_password(password)
    return user


def describe_roles(roles: Collection[str]) -> str:
    return ", ".join(role for role in Role if role in roles)


@transaction.atomic
def found_team(name: str, founder: User, now: datetime, roles: Collection[Role] = FOUNDER_ROLES) -> Member:
    """Create a team. Its founder is an admin, whatever other `roles` they hold."""
    team = Team.objects.create(name=name)
    append_entry(team.pk, founder.signed_as, "team.founded", f"team:{team.pk}", f"Founded {name}", now)
    return add_member(team, founder, {Role.ADMIN, *roles}, founder.signed_as, now)


def found_another_team(admin: Member, name: str, now: datetime) -> Member:
    """Only an admin may, since a founder can invite anyone to this server."""
    require_role(admin, Role.ADMIN)
    return found_team(name, admin.user, now)


@transaction.atomic
def add_member(team: Team, user: User, roles: Collection[Role], actor: str, now: datetime) -> Member:
    """Add a person, or bring back one who was deactivated. `actor` is whom the ledger names."""
    if user.pk is None:
        user.save()
    teams = list(user.memberships.filter(is_active=True).values_list("team_id", flat=True))
    if team.pk in teams:
        raise UserError(f"{user.email} is already in this team.")
    if len(teams) >= MAX_TEAMS_PER_USER:
        raise UserError(f"{user.email} is in {MAX_TEAMS_PER_USER} teams, the most that one person may be.")
    member, _ = Member.objects.update_or_create(team=team, user=user, defaults=_role_fields(roles))
    _drop_invitation_to(member)
    _record_change(member, actor, "member.added", f"Added {user.signed_as} as {describe_roles(roles)}", now)
    return member


def lock_team(admin: Member) -> Team:
    """Lock the team's row for this transaction, and check under the lock that `admin` is still an admin."""
    team = Team.objects.select_for_update(no_key=True).get(pk=admin.team_id)
    require_role(Member.objects.get(pk=admin.pk), Role.ADMIN)
    return team


@transaction.atomic
def change_roles(admin: Member, member: Member, roles: Collection[Role], seen: str, now: datetime) -> None:
    """Set a member's roles. Refuses if `describe_member` is no longer `seen`, which the admin's form showed."""
    lock_team(admin)
    member.refresh_from_db()
    if describe_member(member) != seen:
        raise UserError(f"Another admin has just changed this: {member.name} is now {describe_member(member)}.")
    if not member.is_active:
        add_member(member.team, member.user, roles, admin.signed_as, now)
        member.refresh_from_db()
    elif set(roles) != set(member.roles):
        if Role.ADMIN not in roles:
            _require_another_admin(member)
        _update_member(member, _role_fields(roles), now)
        summary = f"Changed the roles of {member.signed_as} from {seen} to {describe_roles(roles)}"
        _record_change(member, admin.signed_as, "member.roles_changed", summary, now)
        if member != admin:
            notify_members(
                [member.pk], f"{admin.name} changed your roles to {describe_roles(roles)}.", reverse("teams:team")
            )


def describe_member(member: Member) -> str:
    return describe_roles(member.roles) if member.is_active else "deactivated"


@transaction.atomic
def deactivate(admin: Member, member: Member, now: datetime) -> None:
    """End a member's access, roles, sessions and tokens at once. Their past work is kept."""
    lock_team(admin)
    member.refresh_from_db()
    if member.is_active:
        _require_another_admin(member)
        _end_sessions(member)
        _update_member(member, {"is_active": False} | {f"is_{role}": False for role in Role}, now)
        for token in tokens.active_tokens(member.tokens.all(), now):  # or reactivating the member would revive them
            tokens.revoke(admin, token, now)
        _record_change(member, admin.signed_as, "member.deactivated", f"Deactivated {member.signed_as}", now)


@transaction.atomic
def make_admin(member: Member, now: datetime) -> None:
    """Make a member an active admin, for the operator's `recover --admin` command."""
    _update_member(member, {"is_active": True, "is_admin": True}, now)
    _record_change(member, OPERATOR, "member.roles_changed", f"Made {member.signed_as} an admin", now)


@transaction.atomic
def change_team(admin: Member, name: str, quorum: int, seen: str, now: datetime) -> None:
    """Set the team's name and quorum. Refuses if `describe_team` is no longer `seen`, which the admin's form showed."""
    team = lock_team(admin)
    if describe_team(team) != seen:
        raise UserError(f"Another admin has just changed this: the team is now {describe_team(team)}.")
    team.name = name
    team.quorum = quorum
    if describe_team(team) != seen:
        team.save(update_fields=["name", "quorum"])
        summary = f"Changed the team from {seen} to {describe_team(team)}"
        append_entry(
            team.pk, admin.signed_as, "team.changed", f"team:{team.pk}", summary, now, name=name, quorum=quorum
        )


def describe_team(team: Team) -> str:
    return f"“{team.name}” with a quorum of {team.quorum}"


def _role_fields(roles: Collection[Role]) -> dict[str, bool]:
    if not roles:
        raise UserError("A member needs at least one role.")
    return {"is_active": True} | {f"is_{role}": role in roles for role in Role}


def _update_member(member: Member, fields: dict[str, bool], now: datetime) -> None:
    was_reviewer, was_admin = member.is_reviewer, member.is_admin
    Member.objects.filter(pk=member.pk).update(**fields)
    member.refresh_from_db()
    _drop_invitation_to(member)
    if was_reviewer and not member.is_reviewer:
        reviewer_removed.send(Member, member=member, now=now)
    if was_admin and not member.is_admin:
        _revoke_invitations_by(member, now)


def _end_sessions(member: Member) -> None:
    """Shut the person's present sessions out of this team for good. If it is their only team, sign them out."""
    moment = timezone.now()  # by the clock that dates sessions
    Member.objects.filter(pk=member.pk).update(deactivated_at=moment)
    if not member.user.memberships.filter(is_active=True).exclude(pk=member.pk).exists():
        User.objects.filter(pk=member.user_id).update(signed_out_at=moment)


def _drop_invitation_to(member: Member) -> None:
    """An invitation that is left over would let a member back in after a deactivation."""
    Invitation.objects.filter(team=member.team_id, email=member.user.email).delete()


def _revoke_invitations_by(former_admin: Member, now: datetime) -> None:
    """Or they could come back through a link that they made. The admins are told whom to invite again."""
    made = Invitation.objects.filter(invited_by=former_admin)
    emails = dict(made.filter(expires_at__gt=now).order_by("email").values_list("pk", "email"))
    made.delete()
    team_id, why = former_admin.team_id, f"{former_admin.name} is no longer an admin"
    for pk, email in emails.items():
        summary = f"Revoked the invitation to {email}: {why}"
        append_entry(team_id, SYSTEM, "invitation.revoked", f"invitation:{pk}", summary, now, email=email)
    if emails:
        text = f"{why}, so their invitations no longer work: {listed(list(emails.values()), 20)}."
        notify_members(Roster(team_id).admins, text, reverse("teams:team"))


def _require_another_admin(member: Member) -> None:
    others = Member.objects.filter(team_id=member.team_id, is_admin=True, is_active=True).exclude(pk=member.pk)
    if not others.exists():
        raise UserError(f"{member.name} is the team's last admin. Make someone else an admin first.")


def _record_change(member: Member, actor: str, action: str, summary: str, now: datetime) -> None:
    append_entry(member.team_id, actor, action, f"member:{member.pk}", summary, now, roles=describe_roles(member.roles))
