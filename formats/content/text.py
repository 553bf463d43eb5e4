"""Plain text and Markdown."""

import re

from formats.content.reading import Content, Form
from formats.content.words import tidy

HEADING_MARK = re.compile(r"^#{1,6}(?: |$)")
TABLE_RULE = re.compile(r"\|?(?: ?:?-{2,}:? ?\|)+(?: ?:?-{2,}:?)?")


def read_text(text: str) -> Content:
    lines = (
        " ".join(HEADING_MARK.sub("", line).replace("|", " | ").split())
        for line in tidy(text).splitlines()
        if not TABLE_RULE.fullmatch(line)
    )
    return Content(Form.TEXT, "\n".join(filter(None, lines)))
