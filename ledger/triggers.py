"""Database triggers that reject any update or deletion of a ledger entry."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import connections, transaction

MESSAGE = "The ledger is append-only."

INSTALL = {
    "sqlite": [
        f"""CREATE TRIGGER IF NOT EXISTS ledger_no_{event} BEFORE {event} ON ledger_entry
            BEGIN SELECT RAISE(ABORT, '{MESSAGE}'); END"""
        for event in ("update", "delete")
    ]
    + [
        # REPLACE deletes without firing the trigger above, on a connection that lacks `recursive_triggers`.
        f"""CREATE TRIGGER IF NOT EXISTS ledger_no_replace BEFORE INSERT ON ledger_entry
            WHEN EXISTS (SELECT 1 FROM ledger_entry
                         WHERE id = NEW.id OR (team_id = NEW.team_id AND sequence = NEW.sequence))
            BEGIN SELECT RAISE(ABORT, '{MESSAGE}'); END"""
    ],
    "postgresql": [
        f"""CREATE OR REPLACE FUNCTION ledger_refuse() RETURNS trigger LANGUAGE plpgsql AS
            $$ BEGIN RAISE EXCEPTION '{MESSAGE}' USING ERRCODE = 'integrity_constraint_violation'; END $$""",
        """CREATE OR REPLACE TRIGGER ledger_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON ledger_entry
           FOR EACH STATEMENT EXECUTE FUNCTION ledger_refuse()""",
    ],
}
REMOVE = {
    "sqlite": [f"DROP TRIGGER IF EXISTS ledger_no_{event}" for event in ("update", "delete", "replace")],
    "postgresql": ["DROP FUNCTION IF EXISTS ledger_refuse CASCADE"],
}


def _run(statements: dict[str, list[str]], using: str) -> None:
    connection = connections[using]
    if "ledger_entry" in connection.introspection.table_names():
        with connection.cursor() as cursor:
            for statement in statements[connection.vendor]:
                cursor.execute(statement)


def install(using: str, **signal_arguments: Any) -> None:
    _run(INSTALL, using)


@contextmanager
def lifted(using: str = "default") -> Iterator[None]:
    """Drop the triggers inside one transaction, so that only this connection can change entries."""
    with transaction.atomic(using):
        _run(REMOVE, using)
        yield
        install(using)
