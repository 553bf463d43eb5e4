"""The database's tables as its migrations made them, which in a backup may be older than the code's models."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.state import ProjectState
from django.db.models import Model

from readygate.ops.backups.archive import BackupError

Tables = dict[str, type[Model]]
Migration = tuple[str, str]


def _tables(state: ProjectState) -> Tables:
    return {
        model._meta.db_table: model
        for model in state.apps.get_models(include_auto_created=True)
        if not model._meta.proxy
    }


def _refuse_newer(loader: MigrationLoader, migrations: list[Migration], what: str) -> None:
    known = {*loader.disk_migrations, *(old for new in loader.disk_migrations.values() for old in new.replaces)}
    if unknown := sorted(set(migrations) - known):
        name = ascii(".".join(unknown[0]))
        raise BackupError(f"{what} is from a newer release of Readygate, with the migration {name}. Upgrade first.")


def read_current() -> tuple[list[Migration], Tables, bool]:
    """The applied migrations, the tables that they made, and whether those are the code's own models."""
    loader = MigrationLoader(connection)
    applied = sorted(loader.applied_migrations)
    _refuse_newer(loader, applied, "The database")
    nodes = [key for key in applied if key in loader.graph.nodes]
    return applied, _tables(loader.project_state(nodes)), len(nodes) == len(loader.graph.nodes)


@contextmanager
def one_transaction() -> Iterator[None]:
    """Both databases can roll back changes to tables, so a whole restore is one transaction."""
    # SQLite alters tables only with constraint checks off, and frees its journal only when the connection closes.
    with closing(connection), connection.constraint_checks_disabled(), transaction.atomic():
        yield


def rebuild(migrations: list[Migration], present_tables: Tables) -> Tables:
    """Drop the tables that are there, and make empty ones as these migrations had them."""
    with connection.cursor() as cursor:
        for table in present_tables:
            cursor.execute(connection.SchemaEditorClass.sql_delete_table % {"table": connection.ops.quote_name(table)})
    executor = MigrationExecutor(connection)
    loader = executor.loader
    recorder = executor.recorder
    _refuse_newer(loader, migrations, "The backup")
    recorder.ensure_schema()
    recorder.flush()
    # The loader chooses between a squashed migration and its parts by what is recorded as applied.
    for migration in migrations:
        recorder.record_applied(*migration)
    loader.build_graph()
    full_plan = executor.migration_plan(loader.graph.leaf_nodes(), clean_start=True)
    plan = [(step, False) for step, _ in full_plan if (step.app_label, step.name) in loader.applied_migrations]
    recorder.flush()
    loader.applied_migrations = {}
    executor.progress_callback = _check_deferred_constraints
    tables = _tables(executor.migrate(None, plan))
    # Any rows that a migration adds are in the backup too.
    connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), list(tables)))
    return tables


def migrate_forward() -> None:
    connection.check_constraints()
    executor = MigrationExecutor(connection, _check_deferred_constraints)
    executor.migrate(executor.loader.graph.leaf_nodes())
    call_command("migrate", interactive=False, verbosity=0)  # its post_migrate signal adds the ledger's triggers


def _check_deferred_constraints(action: str, *details: Any) -> None:
    """Run after each migration, because PostgreSQL cannot alter a table that has deferred foreign key checks."""
    if action == "apply_success" and connection.vendor == "postgresql":
        connection.check_constraints()
