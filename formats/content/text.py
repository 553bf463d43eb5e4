"""Plain text and Markdown."""

import re

from formats.content.reading import Content, Form
from formats.content.words import tidy

EMPTY_HEADING = re.compile(r"#{1,6}")
TABLE_RULE = re.compile(r"\|?(?: ?:?-{2,}:? ?\|)+(?: ?:?-{2,}:?)?")


def read_text(text: str) -> Content:
    lines = (
        " ".join(line.replace("|", " | ").split())
        for line in tidy(text).splitlines()
        if not EMPTY_HEADING.fullmatch(line) and not TABLE_RULE.fullmatch(line)
    )
    return Content(Form.TEXT, "\n".join(lines))
