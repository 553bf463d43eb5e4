"""The part of a pricing page that is about one model."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from formats.content.facts import SourceFacts
from formats.content.names import spelling, undated
from formats.content.prices import price_lines
from formats.content.rates import MONEY, Row, Table, standard_rates
from formats.content.reading import Content, Form, Unreadable

MAX_CELLS = 200_000  # on a page, with merged cells counted for each place that they fill
LONGEST_HEADING = 200
MODEL_COLUMN = re.compile(r"\bmodel(?:s| name| id)?$|^model\b", re.IGNORECASE)
SENTENCE_END = re.compile(r"(?<=[.!?。]) ")


@dataclass
class Section:
    """A heading, and what lies between it and the next."""

    level: int = 0
    heading: str = ""
    lines: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)


def check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise Unreadable(f"The page's tables have more than the limit of {MAX_CELLS:,} cells.")


def read_rows(sections: list[Section], model: str) -> Content:
    """The model's rows under their headers, and the sentences that name it with a sum of money."""
    # A dated snapshot is priced under its undated name, unless it has rows of its own.
    for name in dict.fromkeys((model, undated(model))):
        named = list(_tables(sections, spelling(name)))
        if any(MONEY.search(cell) for table in named for row in table.rows for cell in row):
            break
    else:
        doubt = f"The page has no table row that prices {model}."
        return Content(Form.ROWS, f"{model} is not in the page's tables", doubt=doubt)
    short = spelling(name, short=True)
    lines = [f"| {' | '.join(row)} |" for table in _tables(sections, short) for row in table.header + table.rows]
    prose = (line for section in sections for line in section.lines if MONEY.search(line))
    lines += [part for line in prose for part in SENTENCE_END.split(line) if MONEY.search(part) and short.search(part)]
    prices = standard_rates(named)
    return Content(Form.ROWS, "\n".join(price_lines(prices) + lines), SourceFacts(prices=prices))


def _tables(sections: list[Section], name: re.Pattern[str]) -> Iterator[Table]:
    """Each table that says something of the model, cut down to that."""
    trail: list[tuple[Section, bool]] = []  # this section and those around it, and whether each is the model's own
    for section in sections:
        is_own = bool(name.search(section.heading)) or any(map(name.fullmatch, section.lines))
        trail = [*(step for step in trail if 0 < step[0].level < section.level), (section, is_own)]
        if not section.tables:
            continue
        titled = any(is_own for _, is_own in trail)
        notes = "\n".join(section.lines)
        mentioned = bool(name.search(notes))
        headings = " / ".join(outer.heading[:LONGEST_HEADING] for outer, _ in trail)
        for table in section.tables:
            header, rows = _cut(table, name, titled, mentioned)
            if rows:
                yield Table(header, rows, headings, notes)


def _cut(table: Table, name: re.Pattern[str], titled: bool, mentioned: bool) -> tuple[list[Row], list[Row]]:
    columns = {index for row in table.header for index, cell in enumerate(row) if name.search(cell)}
    if columns and 0 not in columns:  # a column for each model
        others = {index for row in table.rows for index, cell in enumerate(row) if index and MONEY.search(cell)}
        others -= columns
        header, rows = (
            [[cell for index, cell in enumerate(row) if index not in others] for row in part]
            for part in (table.header, table.rows)
        )
        return header, rows
    own = list(_own_rows(table.rows, name))
    lists_models = any(MODEL_COLUMN.search(cell) for row in table.header for cell in row)
    is_whole = (titled and not own) if lists_models else (titled or (mentioned and not own))
    return table.header, table.rows if columns or is_whole else own


def _own_rows(rows: list[Row], name: re.Pattern[str]) -> Iterator[Row]:
    """Rows that name the model, those that carry on from them, and the dividing row that they stand under."""
    divider: list[Row] = []
    in_group = carries_on = False
    for row in rows:
        named = any(map(name.search, set(row)))
        if len(row) > 1 and row[0] and set(row) <= {row[0], ""} and not MONEY.search(row[0]):
            divider, in_group, carries_on = [row[:1]], named, False
            continue
        carries_on = named or (carries_on and not row[0])
        if carries_on or in_group:
            yield from divider
            divider = []
            yield row
