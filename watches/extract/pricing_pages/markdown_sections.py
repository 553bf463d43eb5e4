"""Reading Markdown or MDX into sections."""

import re

from watches.extract.extraction import UnreadableError
from watches.extract.pricing_pages.sections import Outline, PageSection, check_cells, tells_of_a_rate
from watches.extract.prose import NOTE_START
from watches.extract.rates import MONEY, PageTable, TableRow
from watches.extract.words import tidy

HEADING_MARK = re.compile(r"^(#{1,6})(?: |$)", re.MULTILINE)
CELL_SEPARATOR = re.compile(r"(?<!\\)\|")
LINK = re.compile(r"\[([^\[\]]*)\]\([^()]*\)")
IMAGE = re.compile(r"!\[([^\[\]]*)\]\([^()]*\)")
GLUED_LINK = re.compile(rf"{LINK.pattern}(?=\w)")
BREAK = re.compile(r"<[bh]r ?/?>|\*\*\*")
# Only stars in pairs: one left over is a footnote's mark.
EMPHASIS = re.compile(r"(?<![\w*\\])(\*\*?)([^*\s][^*]*)(?<!\\)\1")
INLINE_MARKUP = re.compile(r"^[*-] |`|</sup>|</?[A-Z][a-z]+>|\\(?=\W)")
BLANK_LINES = re.compile(r"\n\s*\n")
GAP = "\x01"  # stands for blank lines, which `tidy` drops
# MDX's components. One with a label, such as `<Tab title="Batch">`, is a panel.
COMPONENT_TAG = re.compile(r"</?[A-Z]\w*>")
PANEL = re.compile(r'<(?P<tag>[A-Z]\w*+)(?>[^<>]*? (?:title|label)=")(?P<label>[^"]*+)"[^<>]*+(?<!/)>')
CLOSING_TAG = re.compile(r"</([A-Z]\w*)>")
ATTRIBUTE = re.compile(r'="([^"]*)"')
ITEM = re.compile(r"[*+-] |\d{1,3}[.)] ")


def is_rule(line: str) -> bool:
    """The line under a table's header."""
    return "|" in line and ("--" in line or ":-" in line or "-:" in line) and not line.strip("|:- ")


def read_sections(text: str) -> list[PageSection]:
    if "<table" in text:
        raise UnreadableError(
            "The Markdown has tables in HTML, whose rows are not read one by one. Watch the whole page."
        )
    check_cells(text.count("|"))
    outline = Outline()
    open_tags: list[str] = []
    table: PageTable | None = None
    in_code = False
    wrapped: list[str] = []  # the lines of a paragraph
    lines = [*tidy(BLANK_LINES.sub(f"\n{GAP}\n", text)).split("\n"), GAP]
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        in_code ^= line.startswith("```")
        is_header = is_rule(following) and "|" in line and not is_rule(line)
        mark = None if in_code else HEADING_MARK.match(line)
        panel = None if in_code else PANEL.fullmatch(line)
        is_tag = not in_code and bool(panel or COMPONENT_TAG.fullmatch(line))
        if wrapped and (line == GAP or is_header or mark or is_tag or in_code or _starts_item(line)):
            outline.current.lines.append("\n".join(wrapped))
            wrapped = []
        if is_header:
            outline.current.add(table := PageTable([_cells(line)], []))
        elif table and "|" in line:
            if not is_rule(line):
                _add_row(table, _cells(line))
        elif line != GAP:
            table = None
            if mark:
                outline.add_heading(len(mark[1]), _plain(line[mark.end() :]))
            elif panel:
                open_tags.append(panel["tag"])
                outline.open_panel(panel["label"])
                outline.current.lines += filter(tells_of_a_rate, ATTRIBUTE.findall(line.replace(panel["label"], "")))
            elif not is_tag:
                wrapped.append(_plain(line))
            for tag in CLOSING_TAG.findall(line):
                if open_tags[-1:] == [tag]:
                    outline.current.lines += filter(None, ["\n".join(wrapped)])
                    wrapped = []
                    open_tags.pop()
                    outline.close_panel()
    return outline.sections


def _add_row(table: PageTable, row: TableRow) -> None:
    """Markdown demands a header, so a table converted from one with no marked header has a blank one above its own."""
    if table.rows or any(table.header[0]) or any(map(MONEY.search, row)):
        table.rows.append(row)
    else:
        table.header = [row]


def _starts_item(line: str) -> bool:
    return bool(ITEM.match(line) or NOTE_START.match(_plain(line)))


def _cells(line: str) -> TableRow:
    return [_plain(cell) for cell in CELL_SEPARATOR.split(line.removeprefix("|").removesuffix("|"))]


def _plain(markdown: str) -> str:
    text = LINK.sub(r"\1", GLUED_LINK.sub(r"\1 ", IMAGE.sub(r" \1 ", markdown)))
    text = EMPHASIS.sub(r"\2", BREAK.sub(" ", text))
    return " ".join(INLINE_MARKUP.sub("", text).replace("<sup>", "^").split())
