"""How far a schema's keywords limit one number, string or choice.

Each function takes the schemas that all apply to the value at once, so the tightest limit among them holds.
"""

import json
import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, Literal

from fieldkit.documents import Argument
from fieldkit.tools.patterns import longest_match
from fieldkit.wording import counted, figure

Keywords = Sequence[dict[str, Any]]

FIXED_FORMATS = {
    "uuid": "UUID",
    "date": "a date",
    "date-time": "a date and time",
    "time": "a time",
    "ipv4": "an IPv4 address",
    "ipv6": "an IPv6 address",
}
MAX_CHOICES_SHOWN = 6
MAX_CHOICE_LENGTH = 60


def is_machine_limit(number: int | Decimal) -> bool:
    """Whether the number is only the limit of a machine integer, as generators write for any integer."""
    return not -(2**53 - 1) < number < 2**53 - 1 or abs(number) in (2**31 - 1, 2**31, 2**32 - 1, 2**32)


def _numbers(values: Sequence[object]) -> list[Decimal]:
    return [
        Decimal(str(value))
        for value in values
        if type(value) is int or (isinstance(value, float) and math.isfinite(value))
    ]


def stated(schemas: Keywords, keyword: str) -> list[Decimal]:
    """The limits given under `keyword`, apart from machine limits."""
    return [limit for limit in _numbers([schema.get(keyword) for schema in schemas]) if not is_machine_limit(limit)]


def largest_size(schemas: Keywords, keyword: str) -> int | None:
    return min((int(limit) for limit in stated(schemas, keyword) if limit >= 0), default=None)


def number(path: str, schemas: Keywords) -> Argument:
    above = stated(schemas, "exclusiveMinimum")
    below = stated(schemas, "exclusiveMaximum")
    low = max(stated(schemas, "minimum") + above, default=None)
    high = min(stated(schemas, "maximum") + below, default=None)
    if low is None or high is None:
        missing = " or ".join(word for word, end in (("minimum", low), ("maximum", high)) if end is None)
        return Argument(path=path, type="number", problem=f"No {missing}", minimum=low, maximum=high)
    bound = f"{'above ' if low in above else ''}{figure(low)} to {'below ' if high in below else ''}{figure(high)}"
    return Argument(path=path, type="number", bound=bound, minimum=low, maximum=high)


def string(path: str, schemas: Keywords) -> Argument:
    bound = _string_bound(schemas)
    return Argument(path=path, type="string", bound=bound, problem="" if bound else "No maximum length")


def _string_bound(schemas: Keywords) -> str:
    for schema in schemas:
        format = schema.get("format")
        pattern = schema.get("pattern")
        if isinstance(format, str) and format in FIXED_FORMATS:
            return FIXED_FORMATS[format]
        longest = longest_match(pattern) if isinstance(pattern, str) else None
        if longest is not None and not is_machine_limit(longest):
            return str(pattern)
    length = largest_size(schemas, "maxLength")
    return "" if length is None else f"up to {counted(length, 'character')}"


def _brief(value: object) -> str:
    if isinstance(value, dict | list):
        return "a fixed object" if isinstance(value, dict) else "a fixed array"
    if isinstance(value, str) and len(value) > MAX_CHOICE_LENGTH:
        value = f"{value[:MAX_CHOICE_LENGTH]}…"
    return json.dumps(value, ensure_ascii=False)


def choice(path: str, values: Sequence[object]) -> Argument:
    """An `enum` or a `const`, less any null."""
    shown = ", ".join(_brief(value) for value in values[:MAX_CHOICES_SHOWN])
    more = f" and {len(values) - MAX_CHOICES_SHOWN:,} more" if len(values) > MAX_CHOICES_SHOWN else ""
    bound = f"{'always' if len(values) == 1 else 'one of'} {shown}{more}"
    if numbers := _numbers(values):
        return Argument(path=path, type="number", bound=bound, minimum=min(numbers), maximum=max(numbers))
    kinds: dict[type, Literal["boolean", "array", "object"]] = {bool: "boolean", list: "array", dict: "object"}
    return Argument(path=path, type=kinds.get(type(values[0]), "string"), bound=bound)
