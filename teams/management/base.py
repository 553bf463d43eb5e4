from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import connection

from teams.models import User


class MigratedCommand(BaseCommand):
    """A command that says what to do, instead of failing on a missing table, when the database is new."""

    def execute(self, *args: Any, **options: Any) -> str | None:
        if User._meta.db_table not in connection.introspection.table_names():
            raise CommandError("The database is empty. Check READYGATE_DATA, or run the `migrate` command first.")
        return super().execute(*args, **options)
