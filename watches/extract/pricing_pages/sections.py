"""A web or Markdown page as sections of prose and tables."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from watches.extract import prose
from watches.extract.extraction import UnreadableError
from watches.extract.names import ID
from watches.extract.rates import MONEY, SPECIAL, UNIT, PageTable, TableRow
from watches.extract.words import words

MAX_CELLS = 200_000  # on a page, with merged cells counted for each place that they fill
MAX_CAPTION_WORDS = 8  # in a line above a table, for it to serve as the caption
MAX_HEADING_LENGTH = 200
MAX_TITLE_WORDS = 6  # a longer heading is read as a sentence too
MAX_PANEL_DEPTH = 6  # the label of a panel that lies deeper is an ordinary line


@dataclass(eq=False)
class PageSection:
    """A heading and what lies between it and the next, or a panel: a tab, a card or a part that folds away."""

    level: int = 0  # of the heading. A tab's label has none, and no heading within the tab ends it.
    heading: str = ""
    parents: tuple["PageSection", ...] = ()  # outermost first, from the part of the page above any heading
    is_panel: bool = False  # so its end is known. Under a mere heading, the last lines may be notes on the whole page.
    lines: list[str] = field(default_factory=list)
    tables: list[PageTable] = field(default_factory=list)
    _lines_above: int = 0  # how many of `lines` come before the last table
    _titled: dict[re.Pattern[str], bool] = field(default_factory=dict)  # a cache: each section within it asks again

    def add(self, table: PageTable) -> None:
        """Add a table. If it has no caption, a short line directly above it becomes one."""
        above = self.lines[-1] if len(self.lines) > self._lines_above else ""
        is_label = len(words(above)) <= MAX_CAPTION_WORDS and not (above.endswith(".") or MONEY.search(above))
        if is_label and not (table.caption or prose.DATE_STAMP.fullmatch(above)):
            table.caption = above
        self.tables.append(table)
        self._lines_above = len(self.lines)

    def is_under(self, name: re.Pattern[str]) -> bool:
        """Whether its heading or that of a section around it names the model, or a line there is the name alone."""
        return any(section._is_titled(name) for section in (*self.parents[1:], self))

    def _is_titled(self, name: re.Pattern[str]) -> bool:
        if name not in self._titled:
            lines = (line for paragraph in self.lines for line in paragraph.split("\n"))
            self._titled[name] = self.is_headed_by(name) or any(map(name.fullmatch, lines))
        return self._titled[name]

    def is_headed_by(self, name: re.Pattern[str]) -> bool:
        """Whether its heading names the model. "Large 2 Voice" does not, if `large-2-voice` stands directly below."""
        if not name.search(self.heading):
            return False
        below = self.lines[0] if self.lines else ""
        extra = set(filter(str.isalpha, prose.WORD.findall(name.sub("", self.heading).lower())))
        return not (ID.fullmatch(below) and not name.search(below) and extra.intersection(below.split("-")))

    @property
    def headings(self) -> str:
        """Those that it stands under and its own, without the page's title, which says nothing of one section."""
        trail = [section for section in (*self.parents, self) if section.heading]
        titles = [section.heading[:MAX_HEADING_LENGTH] for section in trail]
        has_title = len(trail) > 1 and trail[0].level == 1 and not SPECIAL.search(titles[0])
        return " / ".join(titles[1:] if has_title else titles)

    @cached_property
    def unit_lines(self) -> list[str]:
        """The lines that state a unit, and give no price."""
        return [line for line in self.lines if UNIT.search(line) and not MONEY.search(line)]

    @property
    def cells(self) -> list[str]:
        return [cell for table in self.tables for cell in table.cells]

    @property
    def paragraphs(self) -> list[str]:
        """Its prose, with its heading and the rows across its tables if those say something themselves."""
        tables = (table for table in self.tables if any(len(row) > 1 for row in table.header + table.rows))
        wide = (row for table in tables for row in table.rows if is_full_width(row))
        notes = [row[0] for row in wide if is_footnote(row) or _is_statement(row[0])]
        return [*filter(_is_statement, [self.heading]), *self.lines, *notes]


class Outline:
    """Collects a page's sections, in the order in which they start."""

    def __init__(self) -> None:
        self.sections = [PageSection()]
        self._trail = tuple(self.sections)  # the current section, after those around it
        self._trails_outside: list[tuple[PageSection, ...]] = []  # one for each open panel

    @property
    def current(self) -> PageSection:
        return self._trail[-1]

    def add_heading(self, level: int, heading: str, *, is_panel: bool = False) -> None:
        parents = tuple(parent for parent in self._trail if not level or parent.level < level)
        self.sections.append(PageSection(level, heading, parents, is_panel))
        self._trail = (*parents, self.sections[-1])

    def open_panel(self, label: str, level: int = 0) -> None:
        """A label that is a question or a notice heads nothing, and is an ordinary line."""
        self._trails_outside.append(self._trail)
        if len(self._trails_outside) > MAX_PANEL_DEPTH or (not level and _is_statement(label)):
            self.current.lines.append(label)
        else:
            self.add_heading(level, label, is_panel=True)

    def close_panel(self) -> None:
        """What follows belongs to the section around the panel."""
        self._trail = self._trails_outside.pop()


def _is_statement(title: str) -> bool:
    """Such as "Prices change on 1 March", "Large 2: 50% off" or "Is reasoning billed?"."""
    is_sentence = len(title.split()) > MAX_TITLE_WORDS or title.endswith((".", "?"))
    return is_sentence or tells_of_a_rate(title)


def tells_of_a_rate(text: str) -> bool:
    return any(sign.search(text) for sign in (MONEY, prose.EFFECT, prose.DATED_PRICE))


def check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise UnreadableError(f"The page's tables have more than the limit of {MAX_CELLS:,} cells.")


def is_full_width(row: TableRow) -> bool:
    return bool(row and row[0]) and set(row) <= {row[0], ""}


def is_footnote(row: TableRow) -> bool:
    return is_full_width(row) and bool(prose.NOTE_START.match(row[0]))
