"""Reading a web page's elements into sections."""

from collections.abc import Sequence

from watches.extract.elements import BLOCKS, HEADINGS, MARKS, Element, to_text
from watches.extract.pricing_pages.html_panels import find_labels
from watches.extract.pricing_pages.html_tables import as_line, is_innermost_table, read_grid, read_table
from watches.extract.pricing_pages.sections import Outline, PageSection, check_cells
from watches.extract.rates import PageTable
from watches.extract.words import tidy


def read_sections(parts: list[Element | str]) -> list[PageSection]:
    reader = _Reader(find_labels(parts))
    reader.read(parts)
    reader.end_prose()
    return reader.outline.sections


class _Reader:
    def __init__(self, labels: dict[int, Element]) -> None:
        self.outline = Outline()
        self._labels = labels
        self._label_ids = set(map(id, labels.values()))
        self._prose: list[str] = []
        self._cells = 0

    def read(self, parts: Sequence[Element | str]) -> None:
        index = 0
        while index < len(parts):
            if grid := read_grid(parts, index):
                table, index = grid
                self._add_table(table)
                continue
            part = parts[index]
            index += 1
            if isinstance(part, str):
                self._prose.append(part)
            elif id(part) in self._label_ids:
                continue  # it heads its panel
            elif label := self._labels.get(id(part)):
                self.end_prose()
                self.outline.open_panel(as_line(label), HEADINGS.get(label.tag, 0))
                self.read(part.children)
                self.end_prose()
                self.outline.close_panel()
            elif part.tag in HEADINGS:
                self.end_prose()
                self.outline.add_heading(HEADINGS[part.tag], as_line(part))
            elif is_innermost_table(part):
                self._add_table(read_table(part))
            elif part.tag in MARKS and not (part.has_table or part.has_heading):
                self._prose.append(to_text([part]))
            else:
                gap = "\n" if part.tag in BLOCKS else ""
                self._prose.append(gap)
                self.read(part.children)
                self._prose.append(gap)

    def end_prose(self) -> None:
        self.outline.current.lines += tidy("".join(self._prose)).splitlines()
        self._prose = []

    def _add_table(self, table: PageTable) -> None:
        self.end_prose()
        self.outline.current.lines += filter(None, [table.caption])
        self.outline.current.add(table)
        self._cells += len(table.cells)
        check_cells(self._cells)
