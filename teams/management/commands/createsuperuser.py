from typing import Any

from django.contrib.auth.management.commands import createsuperuser
from django.core.management.base import CommandError


class Command(createsuperuser.Command):
    help = "Readygate has no superusers: see the first_start and recover commands."
    requires_migrations_checks = False

    def handle(self, *args: Any, **options: Any) -> None:
        raise CommandError(
            "Readygate has no superusers. Run the `first_start` command for a link that creates the first admin, "
            "or `recover EMAIL --admin` to make a member an admin."
        )
