"""Pages of a long list that never count it, so that they cost the same however long it grows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from django.db.models import QuerySet
from django.http import HttpRequest

Row = TypeVar("Row")


@dataclass(frozen=True)
class Page(Generic[Row]):
    object_list: list[Row]
    number: int
    has_next: bool

    def __iter__(self) -> Iterator[Row]:
        return iter(self.object_list)

    def __len__(self) -> int:
        return len(self.object_list)

    @property
    def has_previous(self) -> bool:
        return self.number > 1

    @property
    def has_other_pages(self) -> bool:
        return self.has_previous or self.has_next


def page_of(
    request: HttpRequest, size: int, rows: QuerySet[Any, Row] | Callable[[int, int], list[Row]], name: str = "page"
) -> Page[Row]:
    """The page that the query string names. `rows` is a queryset, or a function of where to start and how many."""
    asked = request.GET.get(name, "")
    number = max(1, int(asked)) if asked.isdecimal() and len(asked) < 8 else 1
    start = (number - 1) * size
    found = rows(start, size + 1) if callable(rows) else list(rows[start : start + size + 1])
    return Page(found[:size], number, len(found) > size)
