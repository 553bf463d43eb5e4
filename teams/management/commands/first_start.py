from typing import Any

from django.core.management.base import CommandError

from teams.management.base import MigratedCommand
from teams.setup import first_start_link


class Command(MigratedCommand):
    help = "Prints a one-time link that creates the admin and the team. It replaces any earlier link."

    def handle(self, *args: Any, **options: Any) -> str:
        if link := first_start_link():
            return link
        raise CommandError("Readygate is already set up. To get someone back in, run the `recover EMAIL` command.")
