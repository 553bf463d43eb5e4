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
    """The model's rows under their headers, and the sums of money that the prose ties to it."""
    # A dated snapshot is priced under its undated name, unless it has rows of its own.
    for name in dict.fromkeys((model, undated(model))):
        own = list(_tables(sections, spelling(name), by_mention=False))
        if any(MONEY.search(cell) for table in own for row in table.rows for cell in row):
            break
    else:
        doubt = f"The page has no table row that prices {model}."
        return Content(Form.ROWS, f"{model} is not in the page's tables", doubt=doubt)
    short = spelling(name, short=True)
    tables = _tables(sections, short, by_mention=True)
    lines = [f"| {' | '.join(row)} |" for table in tables for row in table.header + table.rows]
    prices = standard_rates(own)
    text = "\n".join([*price_lines(prices), *lines, *_sums(sections, short)])
    return Content(Form.ROWS, text, SourceFacts(prices=prices))


def _placed(sections: list[Section], name: re.Pattern[str]) -> Iterator[tuple[Section, str, bool]]:
    """Each section, the headings that it stands under, and whether one of those is the model's."""
    trail: list[tuple[Section, bool]] = []
    for section in sections:
        is_own = bool(name.search(section.heading)) or any(map(name.fullmatch, section.lines))
        trail = [*(step for step in trail if 0 < step[0].level < section.level), (section, is_own)]
        headings = " / ".join(outer.heading[:LONGEST_HEADING] for outer, _ in trail)
        yield section, headings, any(is_own for _, is_own in trail)


def _tables(sections: list[Section], name: re.Pattern[str], by_mention: bool) -> Iterator[Table]:
    """Each table that says something of the model, cut down to that.

    With `by_mention`, also a table that names no model, where the prose beside it names this one.
    """
    for section, headings, titled in _placed(sections, name):
        notes = "\n".join(section.lines) if section.tables else ""
        mentioned = by_mention and bool(name.search(notes))
        for table in section.tables:
            header, rows = _cut(table, name, titled, mentioned)
            if rows:
                yield Table(header, rows, headings, notes)


def _sums(sections: list[Section], name: re.Pattern[str]) -> Iterator[str]:
    """Sentences with a sum of money that name the model, or stand under its heading."""
    for section, _, titled in _placed(sections, name):
        for line in filter(MONEY.search, section.lines):
            yield from (
                part for part in SENTENCE_END.split(line) if MONEY.search(part) and (titled or name.search(part))
            )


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
