"""A table's rows as lines of JSON that mean the same to SQLite and PostgreSQL."""

import json
from base64 import b64encode
from collections.abc import Callable, Iterator
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import Field, JSONField, Model
from django.utils.duration import duration_iso_string

from readygate.ops.backups.archive import TableInfo

BATCH_BYTES = 2**21
ROWS_PER_FETCH = 50


def _fields(model: type[Model]) -> dict[str, "Field[Any, Any]"]:
    return {str(field.column): field for field in model._meta.local_concrete_fields}


def describe(model: type[Model]) -> TableInfo:
    return TableInfo(columns=list(_fields(model)), last_id=_last_id(model))


def _as_text(value: object) -> str:
    """Not Django's encoder, which cuts times to milliseconds: the ledger's hashes cover their microseconds."""
    match value:
        case date() | time():
            return value.isoformat()
        case timedelta():
            return duration_iso_string(value)
        case bytes() | memoryview():
            return b64encode(value).decode()
        case Decimal() | UUID():
            return str(value)
    raise TypeError(f"A backup cannot hold a {type(value).__name__}.")


def dump(model: type[Model]) -> Iterator[list[bytes]]:
    """The table's rows as lines of JSON, in batches of about `BATCH_BYTES`."""
    encode = json.JSONEncoder(default=_as_text, separators=(",", ":")).encode
    rows = model._base_manager.order_by("pk").values_list(*(field.attname for field in _fields(model).values()))
    batch = []
    size = 0
    for row in rows.iterator(ROWS_PER_FETCH):
        batch.append(line := f"{encode(row)}\n".encode())
        size += len(line)
        if size >= BATCH_BYTES:
            yield batch
            batch = []
            size = 0
    if batch:
        yield batch


def _preparer(field: "Field[Any, Any]") -> Callable[[Any], Any]:
    database = connections[DEFAULT_DB_ALIAS]  # `connection` looks this up at every use
    if isinstance(field, JSONField) and not field.null:  # so None is JSON's null
        return lambda value: field.get_db_prep_value(value, database)
    return lambda value: field.get_db_prep_save(field.to_python(value), database)


def load(model: type[Model], columns: list[str], lines: bytes) -> None:
    """Insert the rows as they were. Saving instances would give `auto_now` fields new values."""
    quote = connection.ops.quote_name
    fields = _fields(model)
    preparers = [_preparer(fields[column]) for column in columns]
    into = f"{quote(model._meta.db_table)} ({', '.join(map(quote, columns))})"
    rows = (
        [prepare(value) for prepare, value in zip(preparers, json.loads(line), strict=True)]
        for line in lines.splitlines()
    )
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with connection.wrap_database_errors, cursor.copy(f"COPY {into} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            cursor.executemany(f"INSERT INTO {into} VALUES ({', '.join(['%s'] * len(columns))})", list(rows))


def _last_id(model: type[Model]) -> int:
    table = model._meta.db_table
    id_field = model._meta.auto_field
    if id_field is None:
        return 0
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s))", [table, id_field.column])
        else:
            cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [table])
        return cursor.fetchone()[0] or 0


def resume_ids(model: type[Model], last_id: int) -> None:
    """Set the id sequence to the last id given out, not the highest in use: the ledger names deleted drafts by id."""
    table = model._meta.db_table
    id_field = model._meta.auto_field
    if id_field is None:
        return
    last_id = max(last_id, model._base_manager.order_by("pk").values_list("pk", flat=True).last() or 0)
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            values = [table, id_field.column, last_id or 1, last_id > 0]  # a sequence cannot hold 0
            cursor.execute("SELECT setval(pg_get_serial_sequence(%s, %s), %s, %s)", values)
        else:
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", [table, last_id])
