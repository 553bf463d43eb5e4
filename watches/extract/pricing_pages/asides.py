"""Words around a model's prices that bear on none: its description, and the titles above its one table.

Each is left out only where it is English, and shows no sign of a price, a condition or the model's end.
"""

import re
from dataclasses import replace

from watches.extract import opt_ins
from watches.extract.lifecycle import ENDING
from watches.extract.pricing_pages.billing_words import OTHER_LETTERS
from watches.extract.prose import CHARGE, EFFECT, MARK, MONTH
from watches.extract.rates import CURRENCY, MONEY, SPECIAL, UNIT, NumberedTables, PageTable

TERMS = re.compile(
    r"\b(?:free|pa(?:id|y)|bill|discount|promo|credit|cheaper|dearer|expensive|premium|offers?\b|sale\b|tiers?\b|quota"
    r"|introductory|until|expir|mark-?up|multipl|tokeni[sz]|minimum|tax|vat\b|redirect|(?:re)?routed|alias|replaced"
    r"|includ|counted|extra\b)"
    r"|[<>≤≥] ?=? ?\d|\b(?:above|over|under|below|beyond|up to) \d|(?<![\w.-])\d+\.\d\d",
    re.IGNORECASE,
)
SIGNS = (MONEY, CHARGE, EFFECT, TERMS, ENDING, UNIT, CURRENCY, OTHER_LETTERS)

DESCRIPTIVE = re.compile(
    r"description|summary|notes?|(?:best|good|ideal|recommended) for|use cases?|strengths|highlights|features"
    r"|capabilities|modalit(?:y|ies)|(?:reasoning )?efforts?|actions"
    r"|(?:(?:current|max(?:imum)?) )?(?:speed|throughput|latency|rate limits?|[rt]pm|concurrency(?: limit)?|file size)"
    r"(?: \(.{1,30}\))?",
    re.IGNORECASE,
)
# In a title, these may say which rate stands below it, in what unit, or from when.
QUALIFIER = re.compile(
    r"(?<![\w.-])\d|\b(?:per|from|before|after|old|previous|upcoming|future|context|region|plan|enterprise|peak"
    r"|dollars?|euros?|cents?|million|thousand|input|output)s?\b|[$€£¥₹￥]",
    re.IGNORECASE,
)
TAGLINE = re.compile(r"(?:Our|An?) [\w ,-]{0,80}\bmodel(?:[,.]|$| (?:for|with|that|which|built|designed|optimized)\b)")
NOT_IN_TAGLINE = re.compile(rf"\d|\b(?:is|are|will|now|has|gets?)\b|{MONTH.pattern}|{MARK.pattern}")
THRIFTY = re.compile(r"\bcost[ -]e(?:ffective|fficient)\b")
BLANK = re.compile(r"[-/]?|n/a", re.IGNORECASE)
PLAIN_TITLE = re.compile(r"\bpric(?:es|ing)\b|\brates\b|\bpay.as.you.go\b", re.IGNORECASE)


def without_descriptions(tables: NumberedTables) -> NumberedTables:
    """The tables without columns such as "Best for". Among several rows, a description may tell the rates apart."""
    return [(number, table.without_facts(_is_description)) for number, table in tables]


def without_blanks(tables: NumberedTables, name: re.Pattern[str]) -> NumberedTables:
    """The tables without the columns that are blank for this model, or only give its name again."""
    return [(number, table.without_columns(_blank_columns(table, name))) for number, table in tables]


def _blank_columns(table: PageTable, name: re.Pattern[str]) -> set[int]:
    rows = [row for row in table.rows if len(row) > 1]  # a dividing row has one cell
    if len({len(row) for row in table.header + rows}) != 1 or not any(name.search(row[0]) for row in rows):
        return set()
    columns = enumerate(zip(*rows, strict=True))
    blank = {index for index, cells in columns if all(BLANK.fullmatch(name.sub("", cell)) for cell in cells)}
    return blank - {0} - {index for row in table.header for index, title in enumerate(row) if MONEY.search(title)}


def is_tagline(sentence: str) -> bool:
    """Such as "Our most cost-efficient model, built for speed": praise with no verb, figure or sign of a price."""
    plain = THRIFTY.sub("", sentence)
    return bool(TAGLINE.match(plain)) and not (_bears_on_price(plain) or NOT_IN_TAGLINE.search(plain))


def without_titles(tables: NumberedTables, name: re.Pattern[str]) -> NumberedTables:
    """If one table prices the model, drop those of its headings that only sort the page, such as "Text models"."""
    if sum(table.is_priced for _, table in tables) != 1:
        return tables

    def qualifying(titles: str) -> str:
        return " / ".join(
            title for title in titles.split(" / ") if _qualifies(PLAIN_TITLE.sub("", name.sub("", title)))
        )

    return [
        (number, replace(table, headings=qualifying(table.headings), caption=qualifying(table.caption)))
        if table.is_priced
        else (number, table)
        for number, table in tables
    ]


def _bears_on_price(text: str) -> bool:
    return any(sign.search(text) for sign in SIGNS)


def _is_description(title: str, cell: str) -> bool:
    return bool(DESCRIPTIVE.fullmatch(title)) and not (_bears_on_price(cell) or MARK.search(cell))


def _qualifies(title: str) -> bool:
    return _bears_on_price(title) or any(
        sign.search(title) for sign in (QUALIFIER, SPECIAL, MARK, *opt_ins.IN_LABEL.values())
    )
