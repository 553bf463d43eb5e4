"""Whether a JSON Schema `pattern` limits a string's length. Patterns are parsed, never run."""

import re
from re import _parser  # type: ignore[attr-defined]  # the only parser that gives a pattern's width
from typing import Any

MAX_PATTERN_LENGTH = 2_000

# Schemas use JavaScript's dialect. These parts of it are rewritten so that Python finds the same length.
UNICODE_CLASS = re.compile(r"(?<!\\)\\[pP]\{[\w=]+\}")
NAMED_GROUP = re.compile(r"\(\?<\w+>")
# `[]` and `[^]` are whole character classes in JavaScript, and only the start of one in Python.
READ_DIFFERENTLY = re.compile(r"\[\^?\]")


def longest_match(pattern: str) -> int | None:
    """The longest string that the pattern admits, or None if it is open-ended, unanchored or cannot be parsed."""
    if len(pattern) > MAX_PATTERN_LENGTH or READ_DIFFERENTLY.search(re.sub(r"\\.", "x", pattern)):
        return None
    try:
        parsed = _parser.parse(NAMED_GROUP.sub("(", UNICODE_CLASS.sub(r"\\w", pattern)))
        anchored = _anchored(parsed, 0, _parser.AT_BEGINNING) and _anchored(parsed, -1, _parser.AT_END)
        longest: int = parsed.getwidth()[1]
    except (re.error, ValueError, OverflowError, RecursionError):
        return None
    if not anchored or parsed.state.flags & re.MULTILINE or longest >= _parser.MAXREPEAT - 1:
        return None
    return longest


def _anchored(sequence: Any, end: int, anchor: object) -> bool:
    if not len(sequence):
        return False
    operation, operand = sequence[end]
    if operation is _parser.BRANCH:
        return all(_anchored(branch, end, anchor) for branch in operand[1])
    if operation is _parser.SUBPATTERN:
        _, flags, _, inner = operand
        return not flags & re.MULTILINE and _anchored(inner, end, anchor)
    return operation is _parser.AT and operand is anchor
