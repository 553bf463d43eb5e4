"""A person's own name and password, and the way back in for someone who has lost theirs."""

from datetime import datetime

from django.contrib.auth.hashers import make_password
from django.contrib.auth.tokens import default_token_generator
from django.db import transaction

from ledger.chain import append
from teams.links import DeadLink, address
from teams.membership import OPERATOR
from teams.models import Member, User


@transaction.atomic
def rename(member: Member, name: str, now: datetime) -> None:
    """Signatures and ledger entries keep the name that they were made under."""
    if name != member.name:
        User.objects.filter(pk=member.user_id).update(name=name)
        _record(member, member.signed_as, "member.renamed", f"Changed their name to {name}", now)


def change_password(member: Member, password: str, now: datetime) -> None:
    """Set a member's own password, which ends their sessions and recovery links."""
    member.user.password = make_password(password)
    with transaction.atomic():
        member.user.save(update_fields=["password"])
        _record(member, member.signed_as, "member.password_changed", "Changed their password", now)


@transaction.atomic
def recovery_link(member: Member, now: datetime) -> str:
    """A link at which the member chooses a new password. Only the operator can make one, and the ledger shows it."""
    _record(member, OPERATOR, "member.recovery_offered", f"Made a recovery link for {member.signed_as}", now)
    return address("teams:recover", token=f"{member.user_id}.{default_token_generator.make_token(member.user)}")


def recovering(token: str) -> Member:
    """The member whose recovery link this is."""
    user_id, _, proof = token.partition(".")
    member = Member.acting(int(user_id)) if user_id.isdecimal() and len(user_id) < 19 else None
    if member is None or not default_token_generator.check_token(member.user, proof):
        raise DeadLink("A recovery link works once, for an hour. Ask whoever runs the server for a new one.")
    return member


def _record(member: Member, actor: str, action: str, summary: str, now: datetime) -> None:
    append(member.team_id, actor, action, f"member:{member.pk}", summary, now)
