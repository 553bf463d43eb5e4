"""A call's arguments, frozen as JSON text so that what is checked, what is shown and what runs cannot differ."""

import json
import math
from collections.abc import Sequence

MAX_ARGUMENT_BYTES = 4 * 2**20
MAX_DEPTH = 64
MAX_NUMBER = 2**53 - 1  # past it, a server may round the number that was approved to another
MAX_QUOTED_LENGTH = 120

Place = Sequence[str | int]  # the keys and indexes that lead to a value


class OutOfBoundsError(Exception):
    """The arguments are not allowed. The message says why, in a sentence that the model can act on."""


def freeze(arguments: object, cap: int | None) -> str:
    """The arguments as compact JSON. Raises `OutOfBoundsError` unless they are a JSON object of at most `cap` bytes."""
    if not isinstance(arguments, dict):
        raise OutOfBoundsError("The arguments must be an object.")
    _check_json(arguments, ())
    text = json.dumps(arguments, ensure_ascii=False, separators=(",", ":"))
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise OutOfBoundsError("The arguments hold text that is not valid Unicode.") from None
    if size > (limit := min(cap or MAX_ARGUMENT_BYTES, MAX_ARGUMENT_BYTES)):
        raise OutOfBoundsError(f"The arguments take {size:,} bytes, and the most allowed is {limit:,}.")
    return text


def _check_json(value: object, place: Place) -> None:
    if len(place) > MAX_DEPTH:
        raise OutOfBoundsError(f"The arguments are nested more than {MAX_DEPTH} levels deep.")
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        for key, member in value.items():
            _check_json(member, (*place, key))
    elif isinstance(value, list):
        for index, member in enumerate(value):
            _check_json(member, (*place, index))
    elif isinstance(value, int | float):
        if not abs(value) <= MAX_NUMBER:  # NaN too, which would pass every minimum and maximum
            raise OutOfBoundsError(f"{format_place(place)} must be a finite number within ±{MAX_NUMBER:,}.")
    elif value is not None and not isinstance(value, str):
        raise OutOfBoundsError(f"{format_place(place)} is not JSON.")


def format_place(place: Place) -> str:
    """A place as the subject of a sentence: `items[2].price`."""
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in place)
    return shorten(path.removeprefix(".")) or "The call"


def shorten(text: str, length: int = MAX_QUOTED_LENGTH) -> str:
    """The text, with its middle cut out if it is too long."""
    return text if len(text) <= length else f"{text[: length // 2]}…{text[-length // 2 :]}"


def number_in_string(value: object) -> float | None:
    """The number that a lenient server would read in a string, or None if there is none."""
    try:
        number = float(value) if isinstance(value, str) else None
    except ValueError:
        return None
    return math.inf if number is not None and math.isnan(number) else number
