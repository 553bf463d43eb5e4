from typing import Any

from django.core.management.base import CommandError, CommandParser
from django.utils import timezone

from teams.accounts import recovery_link
from teams.management.base import MigratedCommand
from teams.membership import make_admin
from teams.models import Member


class Command(MigratedCommand):
    help = "Prints a link at which a locked-out person chooses a new password. It works once, for an hour."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("email", help="the address that they sign in with")
        parser.add_argument("--admin", action="store_true", help="also make them an active admin")

    def handle(self, *args: Any, **options: Any) -> str:
        email = options["email"].strip().lower()
        member = Member.objects.filter(user__email=email).order_by("-is_active").first()
        if member is None:
            raise CommandError(f"No member has the address {email}.")
        if options["admin"]:
            make_admin(member, timezone.now())
        elif not member.is_active:
            raise CommandError(f"{email} is deactivated. An admin can reactivate them, or you can add --admin.")
        return recovery_link(member, timezone.now())
