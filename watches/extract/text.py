"""Plain text and Markdown."""

import re

from watches.extract.extraction import DocumentForm, Extraction, SourceScope, check_length
from watches.extract.links import without_tracking
from watches.extract.pricing_pages.markdown_sections import HEADING_MARK, is_rule, read_sections
from watches.extract.pricing_pages.rows import read_rows
from watches.extract.words import tidy

# Code, which stays as it is, or a pair of marks around words. A single mark within a word is no emphasis.
CODE_OR_EMPHASIS = re.compile(
    r"`[^`\n]*`|(?<![*\\])\*\*(?=[^\s*])([^*]{1,1000})(?<![\s\\])\*\*"
    r"|(?<![\w\\])\*(?=[^\s*])([^*]{1,1000})(?<![\s\\])\*"
    r"|(?<![\w\\/])(__?)(?=[^\s_])((?:[^_]|(?<=[^\W_])_(?=[^\W_])){1,1000}+)(?<![\s\\])\3(?!\w)"
)
EMPHASIS_TAG = re.compile(r"</?(?:b|i|em|strong)>")
# A row of lone dashes says that there are no values, unless it is a table's second line.
SHORT_RULE = re.compile(r"((?:\A|^[^|\n]*+\n)[ \t]*+\|[^\n]*+\n)[ \t]*+(?:\| ?- ?)++\|?[ \t\r]*+$", re.MULTILINE)


def read_text(text: str, scope: SourceScope) -> Extraction:
    check_length(text)
    text = SHORT_RULE.sub(r"\1|---|", text)
    if scope.rows and text:
        return read_rows(read_sections(text), scope)
    text = tidy(without_tracking(_without_emphasis(text)))
    plain = HEADING_MARK.sub("", "\n".join(line for line in text.split("\n") if not is_rule(line)))
    lines = plain.replace("\n* ", "\n- ").replace("\\$", "$").replace("|", " | ").split("\n")
    return Extraction(DocumentForm.TEXT, "\n".join(" ".join(line.split()) for line in lines if line))


def _without_emphasis(text: str) -> str:
    for _ in range(3):  # one kind may lie within another
        text = CODE_OR_EMPHASIS.sub(lambda match: match[1] or match[2] or match[4] or match[0], text)
    return EMPHASIS_TAG.sub("", text)
