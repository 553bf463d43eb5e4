"""A web page's tables, whether it marks them up as tables or lays them out as a grid of other elements."""

from collections.abc import Sequence

from watches.extract.elements import CELLS, Element, child_elements, to_text
from watches.extract.pricing_pages.sections import check_cells
from watches.extract.prose import CHARGE
from watches.extract.rates import ANY_UNIT, MONEY, SIDES, PageTable, TableRow
from watches.extract.words import tidy

MAX_SPAN = 100
MAX_MERGED_CELL_LENGTH = 200  # a longer one is a note, and fills only its first place
MAX_GRID_HEADER_SIZE = 300  # characters
MAX_GRID_ROW_SIZE = 500
MAX_TITLE_WORDS = 7


def as_line(element: Element) -> str:
    return tidy(to_text(element.children, in_cell=True)).replace("\n", " ")


def is_innermost_table(element: Element) -> bool:
    return element.tag == "table" and not any(inner.has_table for inner in element.inner)


def read_table(element: Element) -> PageTable:
    """The table as a grid, in which a merged cell is repeated in each place that it fills."""
    table = PageTable([], [], caption=" ".join(as_line(inner) for inner in element.inner if inner.tag == "caption"))
    above: dict[int, tuple[str, int]] = {}  # column: the text that reaches down into it, and the last row that it fills
    places = 0
    lines = [(group, line) for group in child_elements(element) for line in child_elements(group) if line.tag == "tr"]
    for number, (group, line) in enumerate(lines):
        cells = [cell for cell in child_elements(line) if cell.tag in CELLS]
        row: TableRow = []
        for cell in cells:
            _add_merged_cells(row, above, number)
            text = as_line(cell)
            repeat = text if len(text) <= MAX_MERGED_CELL_LENGTH else ""
            for place in range(_span(cell, "colspan")):
                above[len(row)] = repeat, number + _span(cell, "rowspan") - 1
                row.append(repeat if place else text)
            check_cells(places + len(row))
        _add_merged_cells(row, above, number)
        check_cells(places := places + len(row))
        is_marked = group.tag == "thead" or all(cell.tag == "th" for cell in cells)
        has_titles = row[:1] == ["Model"] or not any(map(MONEY.search, row))
        is_header = not table.rows and (is_marked or (has_titles and not table.header))
        if any(row):
            (table.header if is_header else table.rows).append(row)
    return table


def _add_merged_cells(row: TableRow, above: dict[int, tuple[str, int]], number: int) -> None:
    while (merged := above.get(len(row))) and merged[1] >= number:
        row.append(merged[0])


def _span(cell: Element, name: str) -> int:
    value = (cell.attributes.get(name) or "").strip()[:4]
    return min(max(int(value), 1), MAX_SPAN) if value.isdecimal() else 1


def read_grid(parts: Sequence[Element | str], start: int) -> tuple[PageTable, int] | None:
    """The grid whose header is `parts[start]`, and the index after its last row.

    A header has titles of prices and no amount. The rows are the elements after it that have as many cells, or the
    children of one such element.
    """
    header = parts[start]
    if isinstance(header, str) or not (titles := _titles(header)):
        return None
    rows: list[Element] = []
    end = start + 1
    for index in range(end, len(parts)):
        if isinstance(part := parts[index], Element) and part.size:
            if _titles(part) or not (found := _rows(part, len(titles))):
                break
            rows += found
            end = index + 1
        elif isinstance(part, str) and part.strip():
            break
    body = [list(map(as_line, _cells(row))) for row in rows]
    priced = sum(any(map(MONEY.search, row[1:])) for row in body)
    return (PageTable([titles], body), end) if priced > max(1, len(body) / 2) else None


def _titles(element: Element) -> list[str]:
    """Its cells, if they are the titles of a table of prices."""
    if element.size > MAX_GRID_HEADER_SIZE or len(cells := _cells(element)) < 2:
        return []
    titles = list(map(as_line, cells))
    if any(MONEY.search(title) or len(title.split()) > MAX_TITLE_WORDS for title in titles):
        return []
    signs = (ANY_UNIT, *SIDES.values())
    is_of_prices = any(CHARGE.fullmatch(title) or any(sign.search(title) for sign in signs) for title in titles[1:])
    return titles if is_of_prices else []


def _rows(element: Element, width: int) -> list[Element]:
    """The element's children if most of them are rows of that width, or else itself if it is one."""
    children = _cells(element)
    if len(children) > 1 and sum(_is_row(child, width) for child in children) * 2 > len(children):
        return [] if any(child.has_table for child in children) else children
    return [element] if _is_row(element, width) else []


def _is_row(element: Element, width: int) -> bool:
    return element.size <= MAX_GRID_ROW_SIZE and len(_cells(element)) == width


def _cells(element: Element) -> list[Element]:
    """The children of the first element within it that has several, or else the element itself."""
    while not (element.has_table or any(isinstance(child, str) and child.strip() for child in element.children)):
        if len(element.inner) != 1:
            return list(child_elements(element)) or [element]
        element = element.inner[0]
    return [element]
