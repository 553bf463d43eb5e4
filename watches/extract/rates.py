"""Dollars per million tokens from a model's table rows, where the page leaves no doubt about them."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import lru_cache
from itertools import zip_longest

_CODES = "USD|EUR|GBP|CNY|RMB|SEK|CHF"
CREDITS = "credits|DBU"  # a vendor's own currency
MONEY = re.compile(rf"[$€£¥₹￥] ?\.?\d|\d ?(?:[$€£¢元円]|{_CODES}|(?:cents?|{CREDITS})\b)|\b(?:{_CODES}) ?\d")
_UNIT = (
    r"(?:/|\bper) ?(?:1 ?)?(?:(?P<million>m|million|1?,000,000)|k|thousand|1?,?000) ?(?:input |output )?tok(?:ens?)?\b"
)
UNIT = re.compile(_UNIT, re.IGNORECASE)
DOLLARS = re.compile(rf"(?:US ?)?\$ ?(\d{{1,6}}(?:\.\d{{1,9}})?)(?: USD)?(?: ?{_UNIT})?", re.IGNORECASE)
OTHER_DOLLARS = re.compile(
    r"\b(?:AUD|CAD|HKD|NZD|SGD|TWD|(?:Australian|Canadian|Hong Kong|Zealand|Singapore|Taiwan) [Dd]ollars)\b"
)
ANY_UNIT = re.compile(r"(?:/|\bper) ?(?:1 ?)?(?:m|million|k|thousand|1,000(?:,000)?)\b", re.IGNORECASE)
CURRENCY = re.compile(rf"\b(?:{_CODES})\b|{OTHER_DOLLARS.pattern}")
SIDES = {
    "input": re.compile(r"\b(?:input|prompt)\b", re.IGNORECASE),
    "output": re.compile(r"\b(?:output|completion)\b", re.IGNORECASE),
}
SPECIAL = re.compile(
    r"\b(?:batch|flex|priority|fast mode|fine-?tun|training|long context|off-peak|regional|residency|audio|image|video"
    r"|cach(?!e miss))",
    re.IGNORECASE,
)
ALSO = re.compile(
    r"&|\b(?:and|with|standard|default|pay.as.you.go)\b", re.IGNORECASE
)  # "Text & image" heads standard rates too
MODEL_COLUMN = re.compile(r"\bmodel(?:s| name| id)?$|^model\b", re.IGNORECASE)
MAX_COLUMNS = 30

TableRow = list[str]


@dataclass
class PageTable:
    header: list[TableRow]
    rows: list[TableRow]
    headings: str = ""  # of its section, and of those around that
    notes: str = ""  # its section's prose, and the unit that a section around it states
    caption: str = ""

    @property
    def cells(self) -> list[str]:
        return [cell for row in self.header + self.rows for cell in row]

    @property
    def lists_models(self) -> bool:
        return any(MODEL_COLUMN.search(cell) for row in self.header for cell in row)

    @property
    def is_priced(self) -> bool:
        return any(MONEY.search(cell) for row in self.rows for cell in row)

    @property
    def is_free(self) -> bool:
        """Whether a row says "Free" for both input and output. Under any other title the word may name a plan."""
        for row in self.rows:
            free = {index for index, cell in enumerate(row) if cell.lower() == "free"}
            titles = [title for line in self.header for index, title in enumerate(line) if index in free]
            if all(any(map(side.search, titles)) for side in SIDES.values()):
                return True
        return False

    @property
    def is_ragged(self) -> bool:
        """Whether its header and priced rows differ in length, so that a price may not stand under its own header."""
        priced = [row for row in self.rows if any(map(MONEY.search, row))]
        return len({len(row) for row in self.header + priced if len(row) > 1}) > 1

    def without_facts(self, is_noise: Callable[[str, str], bool]) -> "PageTable":
        """The table without each column, or row if it lies on its side, whose title and one value are noise.

        Several values under one title stay, since they may be what tells rates apart.
        """
        if self.is_ragged:
            return self
        rows = [row for row in self.rows if len(row) > 1]  # a dividing row has one cell
        facts = zip(self.header[0], rows[0], strict=False) if len(self.header) == len(rows) == 1 else ()
        unwanted = {index for index, fact in enumerate(facts) if index and is_noise(*fact)}
        body = [row for row in self.rows if not (len(set(row[:-1])) == 1 and is_noise(row[0], row[-1]))]
        return replace(self, rows=body).without_columns(unwanted)

    def without_columns(self, unwanted: Collection[int]) -> "PageTable":
        header, rows = (
            [[cell for index, cell in enumerate(row) if index not in unwanted] for row in part]
            for part in (self.header, self.rows)
        )
        return replace(self, header=header, rows=rows)


NumberedTables = list[tuple[int, PageTable]]  # each after the number of its section


def standard_rates(tables: list[PageTable]) -> dict[str, Decimal]:
    """The one pair of `input` and `output` prices that the tables give outside batch, cache and such rates, or none."""
    offers: list[dict[str, Decimal | None]] = []
    for table in tables:
        if max(map(len, table.header + table.rows)) > MAX_COLUMNS:
            return {}
        if not any(SPECIAL.search(title) and not ALSO.search(title) for title in table.headings.split(" / ")):
            grid = [[" ".join(cells) for cells in zip_longest(*table.header, fillvalue="")], *table.rows]
            transposed = [list(cells) for cells in zip_longest(*grid, fillvalue="")]
            notes = next(filter(ANY_UNIT.search, (table.caption, table.headings)), table.notes)
            if OTHER_DOLLARS.search(f"{table.headings} {table.caption}"):
                return {}
            offers += _offers(grid, notes) or _offers(transposed, notes)
    if not offers or any(offer != offers[0] for offer in offers) or None in offers[0].values():
        return {}
    return {side: amount for side, amount in offers[0].items() if amount}


def units(tables: list[PageTable]) -> list[str]:
    """The units and currencies that the prose beside the tables gives, as a line if there are any."""
    notes = {table.notes for table in tables}
    names = {f"per {1_000_000 // scale:,} tokens" for text in notes for scale in _scales(text)}
    names |= {code for text in notes for code in CURRENCY.findall(text)}
    return [f"Units: {', '.join(sorted(names))}"] if names else []


def _offers(grid: list[TableRow], notes: str) -> list[dict[str, Decimal | None]]:
    """Each priced row's amounts, with None for one that is in doubt. Empty if no columns are for input and output."""
    header, *rows = grid
    columns = {
        side: [index for index, cell in enumerate(header) if word.search(cell) and not SPECIAL.search(cell)]
        for side, word in SIDES.items()
    }
    if not all(columns.values()):
        return []
    if any(len(indexes) > 1 for indexes in columns.values()) or columns["input"] == columns["output"]:
        return [dict.fromkeys(SIDES)]
    offers = []
    for row in rows:
        labels = " ".join(cell for cell in row if not MONEY.search(cell))
        if any(map(MONEY.search, row)) and not SPECIAL.search(labels):
            cells = {
                side: (row[index] if index < len(row) else "", header[index]) for side, (index,) in columns.items()
            }
            offers.append({side: _rate(cell, title, labels, header[0], notes) for side, (cell, title) in cells.items()})
    return offers


def _rate(cell: str, *around: str) -> Decimal | None:
    """A cell's dollars per million tokens, by the nearest text that gives a unit."""
    if not (match := DOLLARS.fullmatch(cell)):
        return None
    scales = next(filter(None, map(_scales, (cell, *around))), frozenset())
    if len(scales) != 1 or any(map(_names_other_dollars, around)):
        return None
    return Decimal(f"{(Decimal(match[1]) * min(scales)).normalize():f}")


# These two are pure, and cached because every row of a table would otherwise search the same long prose.
@lru_cache(maxsize=16)
def _scales(text: str) -> frozenset[int]:
    return frozenset(1 if unit["million"] else 1000 for unit in UNIT.finditer(text))


@lru_cache(maxsize=16)
def _names_other_dollars(text: str) -> bool:
    return bool(OTHER_DOLLARS.search(text))
