"""Row ids that arrive as text."""


def is_id(text: str) -> bool:
    """Whether the text is a whole number that fits a 64-bit id column."""
    return text.isdecimal() and len(text) < 19
