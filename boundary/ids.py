"""Row ids that arrive as text."""


def is_id(text: str) -> bool:
    """Whether it is a number that the database can be asked for."""
    return text.isdecimal() and len(text) < 19
