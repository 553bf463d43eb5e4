"""Searching text without regard to case, in any script and on either database.

`icontains` knows only ASCII's cases on SQLite, and on PostgreSQL it depends on the database's locale.
"""

import re
from collections import defaultdict
from functools import cache
from typing import Any

from django.db.models import F, Lookup, Q
from django.db.models.fields.json import KT

LAST_CASED_CHARACTER = 0x1FFFF


def contains(field: str, text: str) -> Q:
    """Rows whose field, or key of a JSON field such as `data__title`, holds the text in any case."""
    if text.isascii():
        return Q(**{f"{field}__icontains": text})
    return Q(_InAnyCase(KT(field) if "__" in field else F(field), text))


class _InAnyCase(Lookup):  # type: ignore[type-arg]
    """Matches a pattern that lists each letter's cases, such as `[éÉ][tT][éÉ]`, which the database runs by itself."""

    prepare_rhs = False

    def as_sqlite(self, compiler: Any, connection: Any) -> Any:
        column, parameters = self.process_lhs(compiler, connection)
        pattern = "".join(_cases(letter) or (f"[{letter}]" if letter in "*?[" else letter) for letter in self.rhs)
        return f"{column} GLOB %s", [*parameters, f"*{pattern}*"]

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        column, parameters = self.process_lhs(compiler, connection)
        pattern = "".join(_cases(letter) or re.escape(letter) for letter in self.rhs)
        return f"{column} ~ %s", [*parameters, pattern]


def _cases(letter: str) -> str:
    """A character class, or nothing for a character that has one form."""
    cases = _letters_by_fold().get(_fold(letter), "")
    return f"[{cases}]" if len(cases) > 1 else ""


def _fold(letter: str) -> str:
    return (
        letter.upper().casefold().removesuffix("\N{COMBINING DOT ABOVE}")
    )  # for Turkish, which has a dotted capital I


@cache
def _letters_by_fold() -> dict[str, str]:
    letters: dict[str, str] = defaultdict(str)
    for letter in map(chr, range(LAST_CASED_CHARACTER)):
        if letter.swapcase() != letter:
            letters[_fold(letter)] += letter
    return letters
