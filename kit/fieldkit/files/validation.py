"""Validation errors that say where the fault is: the zip member, sheet or line, and the field."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from fieldkit.documents import BadFileError, storable
from fieldkit.files.fields import brief

MAX_FAULTS_SHOWN = 5
PLAIN_MESSAGES = {
    "model_type": "Input should be an object",
    "extra_forbidden": "The format has no such field",
    "datetime_from_date_parsing": "Input should be a time such as 2026-09-30T14:00:00Z",
}

Model = TypeVar("Model", bound=BaseModel)


@contextmanager
def inside(place: str) -> Iterator[None]:
    """Prefix the message of any `BadFileError` with the member, sheet or line being read."""
    try:
        yield
    except BadFileError as error:
        raise BadFileError(f"{brief(place, 200)}: {error}") from None


def each_validated(model: type[Model], rows: list[Any], field: str) -> Iterator[Model]:
    """The rows of the list `field` as `model`, one at a time, so that a long list is never held twice."""
    return (validated(model, row, (field, index)) for index, row in enumerate(rows))


def validated(model: type[Model], data: object, within: tuple[str | int, ...] = ()) -> Model:
    """`data` as `model`, or raise a `BadFileError` that names the invalid fields."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        faults = []
        for fault in error.errors(include_url=False, include_input=False)[:MAX_FAULTS_SHOWN]:
            path = (*within, *fault["loc"])
            field = "".join(f"[{part}]" if isinstance(part, int) else f".{part:.60}" for part in path)
            cause = PLAIN_MESSAGES.get(fault["type"], fault["msg"])
            faults.append(f"{field.lstrip('.') or 'The file'}: {cause.removeprefix('Value error, ')}.")
        if error.error_count() > MAX_FAULTS_SHOWN:
            faults.append(f"And {error.error_count() - MAX_FAULTS_SHOWN:,} more.")
        raise BadFileError(storable(" ".join(faults))) from None
