"""Validating arguments against a signed JSON Schema, as strictly as the checklist read it.

Every keyword counts, whichever dialect the schema names. Nothing is fetched, and a check has a time limit.
"""

import json
import time
from collections.abc import Callable, Hashable, Iterator
from contextvars import ContextVar
from datetime import date, datetime
from datetime import time as time_of_day
from fractions import Fraction
from functools import cache, partial
from ipaddress import IPv4Address, IPv6Address
from typing import Any

import regex
from jsonschema import Draft7Validator, Draft202012Validator, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.exceptions import Unresolvable

from fieldkit.guard.arguments import OutOfBoundsError, format_place, number_in_string, shorten

CHECK_SECONDS = 2.0  # of CPU time, so that a busy machine causes no false refusals

_DATE = r"\d{4}-\d\d-\d\d"
_TIME = r"\d\d:\d\d:\d\d(\.\d{1,9})?([Zz]|[+-]\d\d:\d\d)"
# The formats that the checklist takes for bounds. jsonschema skips two, and lets a UUID run to any length.
FORMATS: dict[str, tuple[str, Callable[[str], object]]] = {
    "uuid": (r"[\da-fA-F]{8}(-[\da-fA-F]{4}){3}-[\da-fA-F]{12}", str),
    "date": (_DATE, date.fromisoformat),
    "time": (_TIME, time_of_day.fromisoformat),
    "date-time": (f"{_DATE}[Tt]{_TIME}", datetime.fromisoformat),
    "ipv4": (r"[\d.]{7,15}", IPv4Address),
    "ipv6": (r"[\da-fA-F:.]{2,45}", IPv6Address),
}
RANGE_KEYWORDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
PATTERN_TOKEN = regex.compile(r"\\.|\[(?:\\.|[^\]\\])*+\]|[$.]", regex.DOTALL)
# Schemas use JavaScript's dialect. Python's `$` would also match before a last newline.
IN_PYTHON = {"$": r"\Z", ".": r"[^\n\r\u2028\u2029]", "[^]": r"[\s\S]", "[]": "(?!)"}

Errors = Iterator[ValidationError]
_DRAFT_2020: dict[str, Any] = dict(Draft202012Validator.VALIDATORS)
_DRAFT_7: dict[str, Any] = dict(Draft7Validator.VALIDATORS)
_deadline: ContextVar[float] = ContextVar("deadline")


class UncheckableSchemaError(Exception):
    """Calls cannot be validated against this schema. The message says why."""


class Schema:
    def __init__(self, text: str) -> None:
        """Raises `UncheckableSchemaError`."""
        # jsonschema goes back to its stock keywords wherever it meets `$schema`.
        schema = json.loads(text, object_hook=_without_dialect)
        if not any(kind(kind.META_SCHEMA).is_valid(schema) for kind in (Draft7Validator, Draft202012Validator)):
            raise UncheckableSchemaError("Its schema is not valid JSON Schema, of draft 7 or later.")
        if '"patternProperties":' in text and '"unevaluatedProperties":' in text:  # jsonschema would run these untimed
            raise UncheckableSchemaError("Its schema has both patternProperties and unevaluatedProperties.")
        self._validator = _Validator(schema, registry=Registry())

    def check(self, arguments: dict[str, Any]) -> None:
        """Raises `OutOfBoundsError`, also when the check cannot be finished."""
        _deadline.set(time.process_time() + CHECK_SECONDS)
        try:
            first = next(self._validator.iter_errors(arguments), None)
        except TimeoutError:
            raise OutOfBoundsError("The arguments take too long to check.") from None
        except Unresolvable:
            raise OutOfBoundsError("The tool's schema refers to another that is not in the record.") from None
        except Exception as error:  # a pattern that will not compile, a reference that loops
            raise OutOfBoundsError(f"The tool's schema cannot be applied: {shorten(str(error))}.") from None
        if first:
            fault = best_match([first])
            raise OutOfBoundsError(f"{format_place(fault.absolute_path)}: {shorten(fault.message, 300)}.")


def _without_dialect(node: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in node.items() if key != "$schema" or not isinstance(value, str)}


def _time_left() -> float:
    if (left := _deadline.get() - time.process_time()) <= 0:
        raise TimeoutError
    return left


@cache
def _compiled(pattern: str) -> regex.Pattern[str]:
    # `\d` and `\w` are ASCII in JavaScript, but that flag would narrow `\p{…}` too.
    flags = regex.UNICODE if r"\p{" in pattern.lower() else regex.ASCII
    return regex.compile(PATTERN_TOKEN.sub(lambda token: IN_PYTHON.get(token[0], token[0]), pattern), flags)


def _matches(pattern: str, text: str) -> bool:
    return _compiled(pattern).search(text, timeout=_time_left()) is not None


def _pattern(validator: Any, pattern: str, value: Any, schema: Any) -> Errors:
    if isinstance(value, str) and not _matches(pattern, value):
        yield ValidationError(f"{value!r} does not match {pattern}")


def _pattern_properties(validator: Any, patterns: dict[str, Any], value: Any, schema: Any) -> Errors:
    for key in value if isinstance(value, dict) else ():
        for pattern, member in patterns.items():
            if _matches(pattern, key):
                yield from validator.descend(value[key], member, path=key)


def _additional_properties(validator: Any, rule: Any, value: Any, schema: Any) -> Errors:
    if isinstance(value, dict) and (patterns := schema.get("patternProperties")):
        value = {key: value[key] for key in value if not any(_matches(pattern, key) for pattern in patterns)}
        schema = {"properties": schema.get("properties", {})}
    yield from _DRAFT_2020["additionalProperties"](validator, rule, value, schema)


def _format(validator: Any, name: str, value: Any, schema: Any) -> Errors:
    if isinstance(value, str) and name in FORMATS and not _has_format(value, *FORMATS[name]):
        yield ValidationError(f"{value!r} is not in the format {name}")


def _has_format(text: str, shape: str, parse: Callable[[str], object]) -> bool:
    try:
        return bool(regex.fullmatch(shape, text, regex.ASCII)) and parse(text.upper()) is not None
    except ValueError:
        return False


def _items(validator: Any, items: Any, value: Any, schema: Any) -> Errors:
    yield from (_DRAFT_7 if isinstance(items, list) else _DRAFT_2020)["items"](validator, items, value, schema)


def _multiple_of(validator: Any, step: float, value: Any, schema: Any) -> Errors:
    """In decimal, where 19.99 is a multiple of 0.01."""
    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError(f"{value} is not a multiple of {step}")


def _unique_items(validator: Any, unique: bool, value: Any, schema: Any) -> Errors:
    """By hashing: jsonschema compares every pair of objects."""
    if unique and isinstance(value, list) and len(set(map(_hashable, value))) < len(value):
        yield ValidationError("it has repeated items")


def _hashable(value: Any) -> Hashable:
    if isinstance(value, dict):
        return frozenset((key, _hashable(member)) for key, member in value.items())
    return tuple(map(_hashable, value)) if isinstance(value, list) else (isinstance(value, bool), value)


def _with_numeric_strings(keyword: str, validator: Any, rule: Any, value: Any, schema: Any) -> Errors:
    """Where a number may also come as a string, as pydantic's Decimal may, "400000" is checked against its range."""
    yield from _DRAFT_2020[keyword](validator, rule, value, schema)
    if (number := number_in_string(value)) is not None:
        members = [schema] if keyword == "type" else rule
        if ranges := [
            {name: member[name] for name in RANGE_KEYWORDS if name in member}
            for member in members
            if _admits_numbers(member)
        ]:
            yield from _DRAFT_2020["anyOf"](validator, ranges, number, schema)


def _admits_numbers(schema: Any) -> bool:
    types = schema.get("type") if isinstance(schema, dict) else None
    return any(name in ("number", "integer") for name in (types if isinstance(types, list) else [types]))


def _timed(keyword: Any, *arguments: Any) -> Any:
    _time_left()
    return keyword(*arguments)


_KEYWORDS = _DRAFT_2020 | {
    "pattern": _pattern,
    "patternProperties": _pattern_properties,
    "additionalProperties": _additional_properties,
    "format": _format,
    "items": _items,
    "additionalItems": _DRAFT_7["additionalItems"],
    "dependencies": _DRAFT_7["dependencies"],
    "multipleOf": _multiple_of,
    "uniqueItems": _unique_items,
    **{keyword: partial(_with_numeric_strings, keyword) for keyword in ("type", "anyOf", "oneOf")},
}
_Validator = validators.extend(  # type: ignore[no-untyped-call]
    Draft202012Validator, {name: partial(_timed, keyword) for name, keyword in _KEYWORDS.items()}
)
