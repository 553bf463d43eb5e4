"""The values that evidence files hold, each within limits that a reading can store and hash."""

from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated

from pydantic import AfterValidator, AwareDatetime, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from fieldkit.documents import STORABLE, storable

MAX_DECIMAL_PLACES = 12
MAX_NAME = 200
MAX_AMOUNT = 10**9
MAX_COUNT = 10**12


def plausible(moment: datetime) -> datetime:
    if not 2000 <= moment.year < 3000:
        raise ValueError("The year should be from 2000 to 2999")
    return moment


def in_utc(moment: datetime) -> datetime:
    """The moment in UTC. A naive datetime is assumed to be UTC already."""
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _not_boolean(count: object) -> object:
    if isinstance(count, bool):
        raise ValueError("Input should be a count, not true or false")
    return count


def rounded(amount: Decimal) -> Decimal:
    """The amount rounded to 12 places, which removes floating-point noise."""
    places = -int(amount.as_tuple().exponent)
    return round(amount, MAX_DECIMAL_PLACES).normalize() if places > MAX_DECIMAL_PLACES else amount


def brief(text: str, length: int = 60) -> str:
    """The text shortened to one line, for quoting in a message."""
    return storable(" ".join(text[:length].split())) + ("…" if len(text) > length else "")


Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_NAME), STORABLE]
Moment = Annotated[
    AwareDatetime,
    AfterValidator(plausible),
    AfterValidator(in_utc),
    Field(description="When it ran, with a time zone."),
]
Stamp = Annotated[datetime, AfterValidator(plausible)]  # with or without a zone
Amount = Annotated[Decimal, Field(ge=0, le=MAX_AMOUNT), AfterValidator(rounded)]
Count = Annotated[int, Field(ge=0, le=MAX_COUNT), BeforeValidator(_not_boolean)]


class ForeignModel(BaseModel):
    """A model of another program's format. Fields that it does not declare are ignored."""

    model_config = ConfigDict(defer_build=True, coerce_numbers_to_str=True)
