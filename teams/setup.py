"""The first start: one link, printed in the terminal, that creates the admin and the team."""

from datetime import datetime

from django.db import transaction

from teams.links import DeadLinkError, build_link, hash_token, new_token
from teams.membership import found_team
from teams.models import FirstStart, Member, User


def awaits_first_start() -> bool:
    return not User.objects.exists()


@transaction.atomic
def first_start_link() -> str | None:
    """A new link that replaces any earlier one, or None once anybody has an account."""
    if not awaits_first_start():
        return None
    token = new_token()
    FirstStart.objects.update_or_create(id=1, defaults={"token_hash": hash_token(token)})
    return build_link("teams:first_start", token)


@transaction.atomic
def find_first_start(token: str) -> FirstStart:
    link = FirstStart.objects.select_for_update().filter(token_hash=hash_token(token)).first()
    if not awaits_first_start():
        raise DeadLinkError("Readygate is already set up. Sign in, or ask an admin for an invitation.")
    if link is None:
        raise DeadLinkError("Each start prints a new link. Use the latest one in the server's terminal.")
    return link


@transaction.atomic
def create_first_team(token: str, team_name: str, founder: User, now: datetime) -> Member:
    find_first_start(token).delete()
    return found_team(team_name, founder, now)
