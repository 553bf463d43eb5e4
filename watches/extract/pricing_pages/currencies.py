"""Tables of bare numbers, whose currency is in a title such as "Input ($/1M tokens)", or in a line beside them."""

import re
from dataclasses import replace
from itertools import zip_longest

from watches.extract.pricing_pages.sections import PageSection
from watches.extract.rates import CREDITS, CURRENCY, UNIT, PageTable, TableRow

SIGNS = "$€£¥₹￥"
# Not another dollar ("HK$"), an amount ("$0.01 each") or a divisor ("tokens per $").
IN_TITLE = re.compile(rf"(?<![a-zµ/-])(?<!per )(?<!/ )(?:US ?)?([{SIGNS}元円]|{CURRENCY.pattern})(?! ?\.?\d)", re.I)
IN_CREDITS = re.compile(rf"\b({CREDITS}) ?(?:/|per\b)", re.IGNORECASE)
FRACTION = re.compile(r"cents?\b|¢|milli(?!on)|micro", re.IGNORECASE)
PLAIN_RATE = re.compile(r"(?:cached? )?(?:input|output|prompt|completion|cached|read|write)(?: price)?", re.IGNORECASE)
BARE_NUMBER = re.compile(r"\d{1,6}(?:[.,]\d{1,9})?")


def add_currencies(section: PageSection) -> None:
    """Write each such number in the section's tables as an amount.

    The currency is in the title of its column or row. For input and output, a line that gives the unit may have it.
    """
    of_section = _currency(" ".join(filter(UNIT.search, section.lines))) if section.tables else ""
    section.tables = [_table(table, of_section) for table in section.tables]


def _table(table: PageTable, of_section: str) -> PageTable:
    titles = [" ".join(cells) for cells in zip_longest(*table.header, fillvalue="")]
    of_columns = [_currency(title) or (of_section if PLAIN_RATE.fullmatch(title) else "") for title in titles]
    return replace(table, rows=[_row(row, of_columns) for row in table.rows])


def _row(row: TableRow, of_columns: list[str]) -> TableRow:
    if len(row) != len(of_columns):  # a number may not stand under its own title
        return row
    of_row = _currency(" ".join([*row[:1], *filter(UNIT.search, row[1:][-1:])]))  # its title, or a last cell of units
    return [_amount(cell, currency or of_row) for cell, currency in zip(row, of_columns, strict=True)]


def _currency(title: str) -> str:
    found = {currency.upper().replace("USD", "$") for currency in IN_TITLE.findall(title)}
    found = found or {word.lower().replace("dbu", "DBU") for word in IN_CREDITS.findall(title)}
    return found.pop() if len(found) == 1 and not FRACTION.search(title) else ""


def _amount(cell: str, currency: str) -> str:
    if not (currency and BARE_NUMBER.fullmatch(cell)):
        return cell
    return currency + cell if currency in SIGNS else f"{cell} {currency}"
