"""A pricing page's tables, cut down to the rows or the column of one model."""

import re
from collections.abc import Iterator
from dataclasses import replace

from watches.extract import prose
from watches.extract.names import ID
from watches.extract.pricing_pages.billing_words import FEE_LABEL
from watches.extract.pricing_pages.sections import PageSection, is_footnote, is_full_width
from watches.extract.rates import MONEY, SPECIAL, UNIT, PageTable, TableRow

# How a row starts that gives another rate for the model above it: "> 200K tokens", "Batch", "Audio input".
TIER = re.compile(
    r"[<>≤≥(↳└→+-]|\d[\d,.]{0,12} ?(?:[km]\b|tokens|-)|(?:text|audio|images?|video)(?:$| input| output| tokens)"
    r"|(?:above|over|under|below|beyond|up to|more than|less than|from|until|after|before|with|without|per|prompts?"
    r"|input|output|(?:long|short|extended)[ -]context|context|batch|cach(?:e|ed|ing)|standard|priority|flex|fast mode"
    r"|tier|regional|global|(?:off-)?peak|fine-?tun(?:ed|ing)|training|thinking|reasoning)(?![\w-])"
    r"|[a-z]+ prompts\b",
    re.IGNORECASE,
)
DITTO = re.compile(r'(?:same as|see|as) (?:above|below)|ditto|["〃]$|同上', re.IGNORECASE)
LIST_WORDS = ("•", "·", "/", "and", "or", "&")
BADGE = re.compile(r"[ ^]\(?new!?\)?$", re.IGNORECASE)


def find(
    sections: list[PageSection], name: re.Pattern[str], *, by_mention: bool = False
) -> Iterator[tuple[int, PageTable]]:
    """Each table that says something of the model, cut down to that, after the number of its section.

    With `by_mention`, also a table that names no model, where the prose beside it names this one.
    """
    rows = (row for section in sections for table in section.tables for row in table.rows)
    own_id = next(filter(name.search, (_id_in(row[0]) for row in rows if any(map(MONEY.search, row)))), "")
    for number, section in enumerate(sections):
        if not section.tables:
            continue
        notes = "\n".join(section.lines)
        mentioned = by_mention and bool(name.search(notes))
        if not UNIT.search(notes):
            outer_units = (parent.unit_lines for parent in reversed(section.parents))
            notes = "\n".join([notes, *next(filter(None, outer_units), [])])
        titled = section.is_under(name)
        for table in section.tables:
            header, kept = _cut_to_model(table, name, own_id, titled=titled, mentioned=mentioned)
            if kept:
                yield number, replace(table, header=header, rows=kept, headings=section.headings, notes=notes)


def _cut_to_model(
    table: PageTable, name: re.Pattern[str], own_id: str, *, titled: bool, mentioned: bool
) -> tuple[list[TableRow], list[TableRow]]:
    columns = {index for row in table.header for index, cell in enumerate(row) if name.search(cell)}
    if columns and 0 not in columns:  # a column for each model
        if table.is_ragged:
            return table.header, table.rows
        others = {index for row in table.rows for index, cell in enumerate(row) if index and MONEY.search(cell)}
        cut = table.without_columns(others - columns)
        return cut.header, cut.rows
    own = list(_own_rows(table.rows, name, own_id))
    is_whole = (titled and not own) if table.lists_models else (titled or (mentioned and not own))
    refers_to_others = any(DITTO.match(cell) for row in own for cell in row)
    return table.header, table.rows if columns or is_whole or refers_to_others else own


def _id_in(label: str) -> str:
    """The id that a row's label is, or that follows the model's title there."""
    *title, last = label.split() or [""]
    is_id = ID.fullmatch(last) and not any(ID.fullmatch(word.rstrip(",")) or word in LIST_WORDS for word in title)
    return last if is_id and not label.count(",") else ""


def _is_sibling(label: str, own_id: str, name: re.Pattern[str]) -> bool:
    """Whether a row's label is the id of another model of the family, whose title or description may name this one."""
    if not (own_id and label) or name.search(label) or SPECIAL.search(label.replace("-", " ")):
        return False
    own, other = (prose.WORD.findall(one.rpartition("/")[2].lower())[:1] for one in (own_id, label))
    return own == other


def _own_rows(rows: list[TableRow], name: re.Pattern[str], own_id: str) -> Iterator[TableRow]:
    """Rows that name the model, those that continue them, and the dividing row that they stand under."""
    divider: list[TableRow] = []
    in_group = continues = False
    column = 0
    for row in (row for row in rows if row and not is_footnote(row)):
        name_column = None if _is_sibling(_id_in(row[0]), own_id, name) else _column(row, name)
        if len(row) > 1 and is_full_width(row) and not MONEY.search(row[0]):
            in_group = name_column is not None
            divider, continues = [row[:1]], False
            if in_group:
                yield divider.pop()
            continue
        if name_column is not None:
            continues, column = True, name_column
        elif row[0] and not any(map(TIER.match, row[column : column + 1])):
            continues = False
        if continues or in_group:
            yield from divider
            divider = []
            yield row


def as_lines(table: PageTable, name: re.Pattern[str]) -> Iterator[str]:
    yield from filter(None, (table.headings, table.caption))
    # Among several rows of the model, "new" may be all that tells two rates apart.
    is_alone = sum(any(map(name.search, row)) for row in table.rows) <= 1
    for row in table.header + table.rows:
        cells = (BADGE.sub("", cell) if is_alone and name.search(cell) else cell for cell in row)
        if all(len(MONEY.findall(cell)) <= 1 for cell in row):  # or else a list's order may say whose amount is whose
            cells = (_own_ids(cell, name) for cell in cells)
        yield f"| {' | '.join(cells)} |"


def _own_ids(cell: str, name: re.Pattern[str]) -> str:
    """A cell that only lists ids, without those of other models."""
    ids = [word.rstrip(",") for word in cell.split() if word not in LIST_WORDS]
    return (all(map(ID.fullmatch, ids)) and " ".join(filter(name.search, ids))) or cell


def peer_labels(sections: list[PageSection], name: re.Pattern[str]) -> Iterator[str]:
    """What stands beside the model's name in a header, or above and below it in a column."""
    for table in (table for section in sections for table in section.tables):
        for row in table.header:
            if any(map(name.search, row[1:])):
                yield from row[1:]
        rates = [row for row in table.rows if not is_full_width(row)]
        if (column := next((index for row in rates if (index := _column(row, name)) is not None), None)) is not None:
            labels = (cell for row in rates for cell in row[column : column + 1])
            yield from (
                label for label in labels if not (TIER.match(label) or FEE_LABEL.match(label) or name.search(label))
            )


def _column(row: TableRow, name: re.Pattern[str]) -> int | None:
    return next((index for index, cell in enumerate(row) if name.search(cell)), None)
