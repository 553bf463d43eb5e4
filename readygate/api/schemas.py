"""What the operations' requests and responses share."""

from typing import Annotated

from django.conf import settings
from django.urls import reverse
from pydantic import BaseModel, ConfigDict, Field

Id = Annotated[int, Field(ge=1, lt=2**53)]
Line = Annotated[str, Field(max_length=200, pattern=r"^[^\x00-\x1f\x7f]*$")]
Name = Annotated[Line, Field(min_length=1)]
Prose = Annotated[str, Field(max_length=10_000, pattern=r"^[^\x00]*$")]


class StrictBody(BaseModel):
    """A misspelt field is refused, since ignoring it could change what was asked."""

    model_config = ConfigDict(extra="forbid", strict=True)


def absolute_url(path: str) -> str:
    return f"{settings.BASE_URL}{path}"


def route_url(name: str, *arguments: int) -> str:
    return absolute_url(reverse(name, args=arguments))
