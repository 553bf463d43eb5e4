"""Founding a team, and changing who is in it and what they may do."""

from collections.abc import Collection
from datetime import datetime

from django.db import transaction

from fieldkit.errors import UserError
from ledger.chain import append
from teams import tokens
from teams.access import require
from teams.models import Member, Role, Team, User
from teams.notices import notify
from teams.signals import reviewer_removed

FOUNDERS_ROLES = (Role.ADMIN, Role.LEAD, Role.REVIEWER)  # all that someone alone needs to reach a record
MAX_TEAMS = 50
OPERATOR = "The server's operator"


def new_user(email: str, name: str, password: str | None) -> User:
    """An account that is saved when it first joins a team. Hashing is slow, so call this outside a transaction."""
    user = User(email=email.lower(), name=name)
    user.set_password(password)
    return user


def in_words(roles: Collection[str]) -> str:
    return ", ".join(role for role in Role if role in roles)


@transaction.atomic
def found_team(name: str, founder: User, now: datetime, roles: Collection[Role] = FOUNDERS_ROLES) -> Member:
    """Create a team. Its founder is an admin, whatever other `roles` they hold."""
    team = Team.objects.create(name=name)
    append(team.pk, founder.signed_as, "team.founded", f"team:{team.pk}", f"Founded {name}", now)
    return add_member(team, founder, {Role.ADMIN, *roles}, founder.signed_as, now)


def found_another_team(admin: Member, name: str, now: datetime) -> Member:
    """Only an admin may, since a founder can invite anyone to this server."""
    require(admin, Role.ADMIN)
    return found_team(name, admin.user, now)


@transaction.atomic
def add_member(team: Team, user: User, roles: Collection[Role], actor: str, now: datetime) -> Member:
    """Add a person, or bring back one who was deactivated. `actor` is whom the ledger names."""
    if user.pk is None:
        user.save()
    teams = list(user.memberships.filter(is_active=True).values_list("team_id", flat=True))
    if team.pk in teams:
        raise UserError(f"{user.email} is already in this team.")
    if len(teams) >= MAX_TEAMS:
        raise UserError(f"{user.email} is in {MAX_TEAMS} teams, the most that one person may be.")
    member, _ = Member.objects.update_or_create(team=team, user=user, defaults=_holding(roles))
    _record(member, actor, "member.added", f"Added {user.signed_as} as {in_words(roles)}", now)
    return member


def lock_team(admin: Member) -> Team:
    """Hold the team still for this transaction, and make sure that `admin` is one even now."""
    team = Team.objects.select_for_update(no_key=True).get(pk=admin.team_id)
    require(Member.objects.get(pk=admin.pk), Role.ADMIN)
    return team


@transaction.atomic
def change_roles(admin: Member, member: Member, roles: Collection[Role], seen: str, now: datetime) -> None:
    """Set a member's roles. `seen` is their `standing` as the admin was shown it."""
    lock_team(admin)
    member.refresh_from_db()
    if standing(member) != seen:
        raise UserError(f"Another admin has just changed this: {member.name} is now {standing(member)}.")
    if not member.is_active:
        add_member(member.team, member.user, roles, admin.signed_as, now)
        member.refresh_from_db()
    elif set(roles) != set(member.roles):
        if Role.ADMIN not in roles:
            _keep_an_admin_besides(member)
        _update(member, _holding(roles), now)
        summary = f"Changed the roles of {member.signed_as} from {seen} to {in_words(roles)}"
        _record(member, admin.signed_as, "member.roles_changed", summary, now)
        if member != admin:
            notify([member.pk], f"{admin.name} changed your roles to {in_words(roles)}.", "/team/")


def standing(member: Member) -> str:
    return in_words(member.roles) if member.is_active else "deactivated"


@transaction.atomic
def deactivate(admin: Member, member: Member, now: datetime) -> None:
    """End a member's access, roles and tokens at once. All that they did stays."""
    lock_team(admin)
    member.refresh_from_db()
    if member.is_active:
        _keep_an_admin_besides(member)
        _update(member, {"is_active": False} | {f"is_{role}": False for role in Role}, now)
        for token in tokens.live(member.tokens.all(), now):  # so that bringing them back revives none
            tokens.revoke(admin, token, now)
        _record(member, admin.signed_as, "member.deactivated", f"Deactivated {member.signed_as}", now)


@transaction.atomic
def make_admin(member: Member, now: datetime) -> None:
    """The operator's way out when no admin can be reached."""
    _update(member, {"is_active": True, "is_admin": True}, now)
    _record(member, OPERATOR, "member.roles_changed", f"Made {member.signed_as} an admin", now)


@transaction.atomic
def change_team(admin: Member, name: str, quorum: int, seen: str, now: datetime) -> None:
    """Set the team's name and quorum. `seen` is its `set_up` as the admin was shown it."""
    team = lock_team(admin)
    if set_up(team) != seen:
        raise UserError(f"Another admin has just changed this: the team is now {set_up(team)}.")
    team.name, team.quorum = name, quorum
    if set_up(team) != seen:
        team.save(update_fields=["name", "quorum"])
        summary = f"Changed the team from {seen} to {set_up(team)}"
        append(team.pk, admin.signed_as, "team.changed", f"team:{team.pk}", summary, now, name=name, quorum=quorum)


def set_up(team: Team) -> str:
    return f"“{team.name}” with a quorum of {team.quorum}"


def _holding(roles: Collection[Role]) -> dict[str, bool]:
    if not roles:
        raise UserError("A member needs at least one role.")
    return {"is_active": True} | {f"is_{role}": role in roles for role in Role}


def _update(member: Member, fields: dict[str, bool], now: datetime) -> None:
    was_reviewer = member.is_reviewer
    Member.objects.filter(pk=member.pk).update(**fields)
    member.refresh_from_db()
    if was_reviewer and not member.is_reviewer:
        reviewer_removed.send(Member, member=member, now=now)


def _keep_an_admin_besides(member: Member) -> None:
    others = Member.objects.filter(team_id=member.team_id, is_admin=True, is_active=True).exclude(pk=member.pk)
    if not others.exists():
        raise UserError(f"{member.name} is the team's last admin. Make someone else an admin first.")


def _record(member: Member, actor: str, action: str, summary: str, now: datetime) -> None:
    append(member.team_id, actor, action, f"member:{member.pk}", summary, now, roles=in_words(member.roles))
