from typing import Any

from django.contrib.auth.management.commands import changepassword
from django.core.management.base import CommandError


class Command(changepassword.Command):
    help = "Nobody sets another's password: see the recover command."
    requires_migrations_checks = False

    def handle(self, *args: Any, **options: Any) -> None:
        raise CommandError("Run `recover EMAIL` for a link with which they choose one. That is entered in the ledger.")
