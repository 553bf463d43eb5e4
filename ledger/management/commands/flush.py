from typing import Any

from django.core.management.commands import flush

from ledger import triggers


class Command(flush.Command):
    """Django's `flush`, which transactional tests also use, empties the whole database: the ledger goes with it."""

    def handle(self, **options: Any) -> None:
        with triggers.lifted(options["database"]):
            super().handle(**options)
