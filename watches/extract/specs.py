"""A model's sizes and capabilities, where they stand beside its prices and bear on none.

A size can be the threshold of a rate, so it is left out only if the model shows no sign of having tiers.
"""

import re
from collections import Counter
from collections.abc import Iterable

from watches.extract.json_data import Record
from watches.extract.opt_ins import field_words
from watches.extract.prose import EFFECT
from watches.extract.rates import MONEY, SIDES, SPECIAL, NumberedTables

# The whole title of a column or row, or the words of a field's name.
SPEC = re.compile(
    r"(?:(?:max(?:imum)?\.? )?context(?: window| length| size)?"
    r"|max(?:imum)?\.? (?:(?:output|completion)(?: tokens)?|tokens))(?: \(tokens\))?|(?:knowledge|training) cut-?off"
    r"|tools|(?:tool|function) call(?:s|ing)|vision|streaming|json (?:mode|output)|structured outputs?",
    re.IGNORECASE,
)
# A size, a date, or yes or no. Not a range, a bound, an amount, or anything with a footnote's mark.
PLAIN_VALUE = re.compile(
    r"(?:[\d.]{1,6} ?[km]|[1-9]\d{0,2}(?:,?\d{3}){1,2}(?:\.0)?)(?: tokens)?|20\d\d-\d\d(?:-\d\d)?|[a-z]{3,9} 20\d\d"
    r"|yes|no|true|false|none|[✓✔✅✗✘❌—–-]?\ufe0f?",
    re.IGNORECASE,
)
THRESHOLD = re.compile(
    r"[<>≤≥] ?=? ?(?:\d|context)|\b(?:above|over(?:age)?|under|below|beyond|past|within|exce[es]\w+|up to|than"
    r"|long(?:er)?|short(?:er)?|extended|tier\w*|thresholds?|surcharge\w*)\b",
    re.IGNORECASE,
)
SIZE = re.compile("context|window|length|max|limit")  # for lower-case text, which is faster
BILLING = re.compile(r"\b(?:billed|charged|priced|costs?|fees?|free|rates?(?! limit))\b", re.IGNORECASE)
FLAT_RATE = re.compile(
    r"(?:(?:input|output|prompt|completion|cached?|read|write|costs?|prices?|per|million|m|k|tokens?|usd|currency|unit)"
    r"(?: |$))+"
)


def without_fields(fields: Record, shared: Record) -> Record:
    """Price fields without the specs among them, if all the rest are flat rates in the same object.

    `shared` has the fields that bear on every model's price.
    """
    names = {path: field_words(path.rpartition(".")[2]) for path in fields}
    rates = {path: value for path, value in fields.items() if not _is_spec(names[path], str(value))}
    parents = {path.rpartition(".")[0] for path in fields}
    is_flat = (
        len(parents) == 1
        and not any(THRESHOLD.search(field_words(path)) for path in (*parents, *shared))
        and all(FLAT_RATE.fullmatch(names[path]) for path in rates)
        and _has_one_rate_a_side(names[path] for path in rates)
    )
    return rates if rates and is_flat else fields


def without_cells(tables: NumberedTables, paragraphs: Iterable[str]) -> NumberedTables:
    """The model's tables without the columns and rows of specs. `paragraphs` is all of the page's prose."""
    cut = [(number, table.without_facts(_is_spec)) for number, table in tables]
    if cut == tables:
        return tables
    titles = Counter(cell for _, table in tables for cell in table.cells if SPEC.fullmatch(cell))
    rest = [text for _, table in cut for text in (table.headings, table.caption, *table.cells)]
    is_flat = (
        max(titles.values()) == 1
        and not any(map(THRESHOLD.search, rest))
        and _has_one_rate_a_side(cell for _, table in cut for cell in table.cells)
        and not any(map(_may_price_by_size, paragraphs))
    )
    return cut if is_flat else tables


def _is_spec(title: str, value: str) -> bool:
    return bool(SPEC.fullmatch(title) and PLAIN_VALUE.fullmatch(value))


def _has_one_rate_a_side(labels: Iterable[str]) -> bool:
    standard = [label for label in labels if not SPECIAL.search(label)]
    return all(sum(bool(side.search(label)) for label in standard) <= 1 for side in SIDES.values())


def _may_price_by_size(paragraph: str) -> bool:
    names_a_size = bool(SIZE.search(paragraph.lower().replace("rate limit", "")))
    return names_a_size and any(sign.search(paragraph) for sign in (THRESHOLD, EFFECT, BILLING, MONEY))
