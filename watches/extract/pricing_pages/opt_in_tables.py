"""A model's tables on a pricing page, without the opt-in rates that the lead has not ticked."""

import re
from dataclasses import replace
from itertools import takewhile

from watches.extract import opt_ins
from watches.extract.rates import MONEY, NumberedTables, PageTable, TableRow


def of_headings(headings: str, name: re.Pattern[str]) -> set[str]:
    """The opt-ins that a trail of headings names. A word of the model's own name is not one."""
    return {opt_in for heading in name.sub("", headings).split(" / ") for opt_in in opt_ins.of_label(heading)}


def counted(tables: NumberedTables, name: re.Pattern[str], ticked: set[str]) -> set[str]:
    """The opt-ins that count: those ticked, and any that may label the model's standard price.

    That is taken to be the first on the page, unless a table is labelled as standard.
    """
    priced = [table for _, table in tables if table.is_priced]
    if not any(table.is_priced for _, table in keep(tables, name, ticked)):
        return set(opt_ins.LABELS)
    if any(opt_ins.STANDARD.search(table.headings) and not of_headings(table.headings, name) for table in priced):
        return ticked
    return ticked | of_headings(priced[0].headings, name)


def keep(tables: NumberedTables, name: re.Pattern[str], ticked: set[str]) -> NumberedTables:
    kept: NumberedTables = []
    for number, table in tables:
        # The line above a section's first table may be a switch or the last of a row of tabs.
        caption = table.caption if kept and kept[-1][0] == number else ""
        if of_headings(f"{table.headings} / {caption}", name) <= ticked:
            cut = _without_rows(_without_columns(table, name, ticked), name, ticked)
            if cut.is_priced or not table.is_priced:
                kept.append((number, cut))
    return kept


def _without_columns(table: PageTable, name: re.Pattern[str], ticked: set[str]) -> PageTable:
    if table.is_ragged:
        return table
    unwanted = {
        index
        for row in table.header
        for index, cell in enumerate(row)
        if index and not of_headings(cell, name) <= ticked
    }
    return table.without_columns(unwanted)


def _without_rows(table: PageTable, name: re.Pattern[str], ticked: set[str]) -> PageTable:
    rows: list[TableRow] = []
    divider = ""
    is_card = all(len(row) == 1 for row in table.rows)  # where a label heads no rows
    for row in table.rows:
        is_priced = any(map(MONEY.search, row))
        if len(row) == 1 and not is_priced and not is_card:
            divider = row[0]
        labels = takewhile(lambda cell: not MONEY.search(cell), row if is_priced else row[:1])
        if of_headings(" / ".join([divider, *labels]), name) <= ticked:
            rows.append(row)
    return replace(table, rows=rows)
