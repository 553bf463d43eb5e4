"""What the operations' requests and responses share."""

from collections.abc import Callable
from typing import Annotated, Any, Generic, TypeVar

from django.conf import settings
from django.db.models import Model, QuerySet
from django.http import HttpRequest
from django.urls import reverse
from pydantic import BaseModel, ConfigDict, Field

Item = TypeVar("Item")
Row = TypeVar("Row", bound=Model)

Id = Annotated[int, Field(ge=1, lt=2**53)]
Line = Annotated[str, Field(max_length=200, pattern=r"^[^\x00-\x1f\x7f]*$")]
Name = Annotated[Line, Field(min_length=1)]
Prose = Annotated[str, Field(max_length=10_000, pattern=r"^[^\x00]*$")]


class Body(BaseModel):
    """A misspelt field is refused, since ignoring it could change what was asked."""

    model_config = ConfigDict(extra="forbid", strict=True)


class Paging(BaseModel):
    limit: int = Field(default=100, ge=1, le=500)
    offset: int = Field(default=0, ge=0, le=10**9)


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    count: int = Field(description="On all pages.")
    next: str | None = Field(description="The address of the next page, if there is one.")


def page(request: HttpRequest, rows: QuerySet[Row], paging: Paging, shown: Callable[[Row], Item]) -> dict[str, Any]:
    count, end, query = rows.count(), paging.offset + paging.limit, request.GET.copy()
    query["offset"] = str(end)
    following = link(f"{request.path}?{query.urlencode()}") if end < count else None
    return {"items": [shown(row) for row in rows[paging.offset : end]], "count": count, "next": following}


def link(path: str) -> str:
    return f"{settings.BASE_URL}{path}"


def link_to(operation: str, *arguments: int) -> str:
    return link(reverse(f"api:{operation}", args=arguments))
