from typing import Any

from django.conf import settings
from django.core.management.base import CommandError, CommandParser
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from teams import sso, two_step
from teams.accounts import make_recovery_link, may_recover
from teams.management.base import MigratedCommand
from teams.membership import OPERATOR, make_admin
from teams.models import Member, User


class Command(MigratedCommand):
    help = "Prints a link at which a locked-out person chooses a new password. It works once, for an hour."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("email", help="the address that they sign in with")
        parser.add_argument("--admin", action="store_true", help="also make them an active admin")
        parser.add_argument("--team", type=int, help="with --admin: the team's number, if they have several")
        parser.add_argument("--remove-two-step", action="store_true", help="also remove their authenticator and codes")
        parser.add_argument("--unlink", action="store_true", help="also forget their single sign-on account")

    @transaction.atomic
    def handle(self, *args: Any, **options: Any) -> str:
        email = options["email"].strip().lower()
        now = timezone.now()
        user = User.objects.filter(email=email).first()
        if user is None:
            raise CommandError(f"No member has the address {email}.")
        if options["admin"]:
            make_admin(_choose_membership(user, options["team"]), now)
        elif not may_recover(user, now):
            raise CommandError(f"{email} is deactivated. An admin can reactivate them, or you can add --admin.")
        if options["remove_two_step"]:
            two_step.turn_off(user, OPERATOR, now)
        elif two_step.is_on(user):
            self.stderr.write("They will still need a two-step code. If it is lost, add --remove-two-step.")
        if options["unlink"] and user.sso_issuer:
            sso.unlink(user, now)
        if user.uses_password:
            return make_recovery_link(user, now)
        advice = " If that account is gone, add --unlink." if user.uses_sso else ""
        return f"{email} signs in with {settings.OIDC_NAME}, at {settings.BASE_URL}{reverse('account_login')}.{advice}"


def _choose_membership(user: User, team_id: int | None) -> Member:
    members = list(user.memberships.select_related("team").order_by("team_id"))
    matching = [member for member in members if team_id in (None, member.team_id)]
    if len(matching) != 1:
        teams = ", ".join(f"--team {member.team_id} for {member.team.name}" for member in members)
        raise CommandError(f"Say which of their teams: {teams}.")
    return matching[0]
