"""Plain text and Markdown."""

import re

from formats.content.rates import Row, Table
from formats.content.reading import Content, Form, Scope, Unreadable, check_length
from formats.content.rows import Section, check_cells, read_rows
from formats.content.words import tidy

HEADING_MARK = re.compile(r"^(#{1,6})(?: |$)", re.MULTILINE)
CELL_WALL = re.compile(r"(?<!\\)\|")
LINK = re.compile(r"\[([^\[\]]*)\]\([^()]*\)")
BREAK = re.compile(r"<[bh]r ?/?>|\*\*\*")
DRESS = re.compile(r"^[*-] |\*\*|`|\\(?=\W)")


def read_text(text: str, scope: Scope) -> Content:
    check_length(text)
    text = tidy(text)
    if scope.rows and text:
        return read_rows(_sections(text), scope.model)
    plain = HEADING_MARK.sub("", "\n".join(line for line in text.split("\n") if not _is_rule(line)))
    lines = plain.replace("\n* ", "\n- ").replace("\\$", "$").replace("|", " | ").split("\n")
    return Content(Form.TEXT, "\n".join(" ".join(line.split()) for line in lines if line))


def _is_rule(line: str) -> bool:
    """The line under a table's header. A row of lone dashes is not one: it says that there are no values."""
    return "|" in line and ("--" in line or ":-" in line or "-:" in line) and not line.strip("|:- ")


def _sections(text: str) -> list[Section]:
    if "<table" in text:
        raise Unreadable("The Markdown has tables in HTML, whose rows are not read one by one. Watch the whole page.")
    check_cells(text.count("|"))
    sections = [Section()]
    table: Table | None = None
    in_code = False
    lines = text.split("\n")
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        in_code ^= line.startswith("```")
        if _is_rule(following) and "|" in line and not _is_rule(line):
            sections[-1].tables.append(table := Table([_cells(line)], []))
        elif table and "|" in line:
            table.rows += [] if _is_rule(line) else [_cells(line)]
        elif not in_code and (mark := HEADING_MARK.match(line)):
            table = None
            sections.append(Section(len(mark[1]), _plain(line[mark.end() :])))
        else:
            table = None
            sections[-1].lines.append(_plain(line))
    return sections


def _cells(line: str) -> Row:
    return [_plain(cell) for cell in CELL_WALL.split(line.removeprefix("|").removesuffix("|"))]


def _plain(markdown: str) -> str:
    return " ".join(DRESS.sub("", BREAK.sub(" ", LINK.sub(r"\1", markdown))).split())
