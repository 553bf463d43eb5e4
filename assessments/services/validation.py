"""Checking the text that people give with a change."""

from fieldkit.errors import UserError

MAX_TEXT = 10_000


def required_text(text: str, if_blank: str, longest: int = MAX_TEXT) -> str:
    """Text that a change cannot do without, trimmed."""
    text = text.strip()
    if not text:
        raise UserError(if_blank)
    if len(text) > longest:
        raise UserError(f"That is {len(text):,} characters long; the limit is {longest:,}.")
    return text
