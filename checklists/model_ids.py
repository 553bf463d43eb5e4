"""What a model id says of itself."""

import re

DATE = re.compile(r"(?<!\d)(20\d\d)-?(0[1-9]|1[0-2])-?(0[1-9]|[12]\d|3[01])(?!\d)")
DIGEST = re.compile(r"sha256[:-][0-9a-f]{12,}|(?<![0-9a-z])[0-9a-f]{40,64}(?![0-9a-z])")
FLOATING = re.compile(r"(?<![a-z])(latest|newest|current|default|auto|stable|nightly)(?![a-z])")


def is_floating(model: str) -> bool:
    return not DIGEST.search(model.lower()) and bool(FLOATING.search(model.lower()))


def is_exact(model: str) -> bool:
    """It carries a date or a digest."""
    return not is_floating(model) and bool(DATE.search(model) or DIGEST.search(model.lower()))


def differ_in_date(one: str, other: str) -> bool:
    """Both are dated, on different days, so nobody can say that they are one snapshot."""
    first, second = DATE.search(one), DATE.search(other)
    return bool(first and second and first.groups() != second.groups())
