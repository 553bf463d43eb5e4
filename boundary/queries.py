"""Queries that are built once and run many times. With the ORM, building costs several times what running does."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache, wraps
from itertools import count
from typing import Any, ParamSpec, TypeVar

from django.db import connections
from django.db.models import QuerySet

P = ParamSpec("P")
Row = TypeVar("Row")

# For each type, the nth of some values that no query holds by itself. They mark where each argument goes in the SQL.
MARKS: dict[type, Callable[[int], object]] = {
    int: lambda n: 30_001 + n,
    str: lambda n: f"argument {n}",
    date: lambda n: date(1234, 1, 1) + timedelta(n),
    datetime: lambda n: datetime(1234, 1, 1, 1, tzinfo=UTC) + timedelta(n),
}


@dataclass(frozen=True)
class _Compiled:
    queryset: QuerySet[Any, Any]
    compiler: Any
    sql: str
    params: list[tuple[int | None, object]]  # for each, which argument it is, or else its own value


def prepared(build: Callable[P, QuerySet[Any, Row]]) -> Callable[P, list[Row]]:
    """Turn a function that builds a queryset into one that returns its rows. Only the SQL is kept, never a row.

    Positional arguments are ints, strings, dates, times or tuples of them. `build` must hand each to a lookup as it
    is, and never look at it. Keyword arguments are free to shape the query, which is built once for each shape.
    """

    @lru_cache(maxsize=256)
    def compiled(types: tuple[Any, ...], shape: tuple[tuple[str, Any], ...]) -> _Compiled:
        numbers = count()
        marks = _like(types, lambda kind: MARKS[kind](next(numbers)))
        queryset = build(*marks, **dict(shape))
        compiler = queryset.query.get_compiler(queryset.db)
        sql, params = compiler.as_sql()
        converters = compiler.get_converters([column[0] for column in compiler.select[: compiler.col_count]])
        compiler.get_converters = lambda columns: converters
        sent = list(_sent(marks))
        assert all(mark in params for mark in sent), f"{build.__name__} must pass each argument on as it is."
        return _Compiled(queryset, compiler, sql, [(sent.index(one) if one in sent else None, one) for one in params])

    @wraps(build)
    def run(*args: P.args, **shape: P.kwargs) -> list[Row]:
        sent = list(_sent(args))
        if () in args or any(isinstance(one, int) and abs(one) >= 2**63 for one in sent):
            return []
        ready = compiled(_like(args, type), tuple(shape.items()))
        params = [own if index is None else sent[index] for index, own in ready.params]
        queryset, compiler = ready.queryset.all(), copy(ready.compiler)
        compiler.connection, compiler.as_sql = connections[queryset.db], lambda: (ready.sql, params)
        queryset.query.get_compiler = lambda *args, **kwargs: compiler  # type: ignore[method-assign]
        return list(queryset)

    return run


def _like(values: tuple[Any, ...], change: Callable[[Any], Any]) -> tuple[Any, ...]:
    return tuple(_like(one, change) if isinstance(one, tuple) else change(one) for one in values)


def _sent(values: tuple[Any, ...]) -> Iterator[object]:
    """The values as the database driver gets them."""
    for one in values:
        if isinstance(one, tuple):
            yield from _sent(one)
        elif isinstance(one, datetime):
            yield connections["default"].ops.adapt_datetimefield_value(one)
        else:
            yield connections["default"].ops.adapt_datefield_value(one) if isinstance(one, date) else one
