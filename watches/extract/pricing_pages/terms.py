"""The sentences and tables of a pricing page that name no model, and so may bear on the price of each."""

import re
from collections.abc import Iterator

from watches.extract import opt_ins
from watches.extract.pricing_pages import billing_words
from watches.extract.pricing_pages.sections import PageSection
from watches.extract.prose import CHARGE, NOTE_START, WORD, Peers, marks_in, sentences
from watches.extract.rates import SIDES, NumberedTables, PageTable, TableRow

PEAK = re.compile(r"\bpeak\b", re.IGNORECASE)
# A sentence with one of these may be about every model, though it names some.
THE_REST = re.compile(
    r"\b(?:except|(?:other|older|newer|earlier|later) than|apart from|(?:all|every|other) (?:\w+ )?models?"
    r"|the default)\b",
    re.IGNORECASE,
)
# "Example 2 models" or "Example 2.5 and later": the family, the version, and any word of direction.
GENERATION = re.compile(
    r"\b([a-z]{1,20})[ -]?(\d{1,3}(?:\.\d{1,2})?)(?:\.x)?"
    r"(?: (?:and|or) (later|newer|above|earlier|older|below)|(?: \w+)? (?:models|series|family))\b"
)
OTHER_PRODUCT = re.compile(
    r"\b(?:fine.?tun|training|embed|rerank|moderation|image|video|audio|speech|voice|transcri|gpu|dedicated|storage)",
    re.IGNORECASE,
)
THIS_PRODUCT = re.compile(r"\btext (?:and|&)|\bcach", re.IGNORECASE)  # "Text and images", "Storage and caching"
# A row for several models: "All other models", "Example family", "More than 16B parameters".
GROUP = re.compile(r"\b(?:all|others?|default|models|family|series|parameters)\b|\dB ?(?:- ?\d|\+)|\bto \d+B", re.I)
MAX_ITEM_WORDS = 8
MAY_BE_A_TERM = (
    billing_words.is_foreign,
    billing_words.tells_of_billing,
    billing_words.gives_a_rate,
    billing_words.asks_of_billing,
)


class Terms:
    """Picks out the general terms that bear on one model, a section at a time."""

    def __init__(self, sections: list[PageSection], tables: NumberedTables, model: str, peers: Peers) -> None:
        """`tables` are the model's own, cut down to its rows."""
        own = [table for _, table in tables]
        self._with_own_rows = {sections[number] for number, _ in tables}
        self._around_own_rows = {parent for section in self._with_own_rows for parent in section.parents}
        self.peers = peers
        self._given: set[str] = set()  # a page may repeat "Prices per 1M tokens." above each of its tables
        self._own_cells = {cell for table in own for cell in table.cells}
        self._has_peak = any(
            map(PEAK.search, [*self._own_cells, *(f"{table.headings} {table.caption}" for table in own)])
        )
        self._words = WORD.findall(model.rpartition("/")[2].lower())
        self._version = [int(word) for word in self._words if word.isdecimal()]
        self._marks = {mark for section in sections for cell in section.cells for mark in marks_in(cell)}

    def heads_other_models(self, section: PageSection) -> bool:
        if section in self._with_own_rows or section.is_under(self.peers.name):
            return False
        return self.peers.any_named_in(section.headings) and not self._names_own_generation(section.headings)

    def of_section_aside(self, section: PageSection) -> Iterator[str]:
        """What counts in a section on other models, or on a rate that is not ticked."""
        is_rate = bool(opt_ins.of_label(section.heading))
        for sentence in self._unnamed(section.paragraphs):
            if billing_words.holds_anywhere(sentence, may_be_a_note=is_rate or not section.is_panel):
                yield sentence
        for table in section.tables if is_rate else ():
            rows = () if _is_of_models(table) else table.rows
            yield from (_as_line(row) for row in rows if row and self._is_a_fee(row[0]))

    def of_own_class(self, section: PageSection) -> Iterator[str]:
        """Sentences on prices that call the model by one word, such as "Large", whichever others they name."""
        if not (classes := [word for word in self._words[1:] if word.isalpha() and len(word) > 2]):
            return
        alone = re.compile(rf"(?<![\d-] )(?<![\w-]){classes[-1].title()}\b(?![ -]?\d|-)")
        for paragraph in filter(alone.search, section.paragraphs):
            for sentence in filter(alone.search, sentences(paragraph)):
                if CHARGE.search(sentence) and not billing_words.NOT_FOR_USE.search(sentence):
                    yield sentence

    def of_section(self, section: PageSection) -> Iterator[str]:
        headings = section.headings
        text = "\n".join([*section.lines, *section.cells])
        is_own = section in self._around_own_rows or bool(self.peers.name.search(text))
        is_of_other_product = not is_own and bool(OTHER_PRODUCT.search(headings)) and not THIS_PRODUCT.search(headings)
        is_of_other_models = not is_own and (self.peers.named_in(text) or any(map(_is_of_models, section.tables)))
        is_elsewhere = is_of_other_product or is_of_other_models  # then only what plainly alters any price counts
        follows = ""  # the end of the last term, if that was a question or leads into a list
        for sentence in self._unnamed(section.paragraphs):
            is_item = follows == ":" and len(sentence.split()) <= MAX_ITEM_WORDS
            is_term = is_item or follows == "?" or billing_words.alters_prices(sentence)
            is_term = is_term or (self._has_peak and bool(PEAK.search(sentence)))
            if not (is_term or is_elsewhere):
                is_term = any(judge(sentence) for judge in MAY_BE_A_TERM)
            follows = ":" if is_item else sentence[-1:] if is_term else ""
            if is_term and sentence not in self._given:
                self._given.add(sentence)
                yield sentence
        for table in () if is_of_other_product else section.tables:
            yield from map(_as_line, self._shared_rows(table, headings))

    def _unnamed(self, paragraphs: list[str]) -> Iterator[str]:
        """The sentences that are about no model in particular."""
        is_led_in = False  # by a paragraph that names a model and ends with a colon
        for paragraph in paragraphs:
            names_a_model = self.peers.any_named_in(paragraph)
            is_footnote = NOTE_START.match(paragraph) and next(marks_in(paragraph), "") in self._marks
            is_general = not (is_footnote or (is_led_in and not names_a_model))
            for sentence in sentences(paragraph):
                if names_a_model and self.peers.any_named_in(sentence):
                    is_general = False  # what follows may be about that model
                if is_general or THE_REST.search(sentence) or self._names_own_generation(sentence):
                    yield sentence
            if names_a_model:
                is_led_in = paragraph.endswith(":")

    def _names_own_generation(self, sentence: str) -> bool:
        """For `example-large-2-5`: "all Example 2 models", "the Example 2.5 series" or "Example 1 and later"."""
        for family, version, direction in GENERATION.findall(sentence.lower()):
            named = [int(number) for number in version.split(".")]
            own = self._version[: len(named)]
            is_within = own == named or (
                bool(direction) and (own > named) == (direction in ("later", "newer", "above"))
            )
            if family in self._words and is_within:
                return True
        return False

    def _shared_rows(self, table: PageTable, headings: str) -> list[TableRow]:
        """The header and the rows that are for no one model, if the table gives rates. In its own, only fees."""
        titles = " ".join([table.caption, *(cell for row in table.header for cell in row)])
        if OTHER_PRODUCT.search(titles) or self.peers.any_named_in(titles):
            return []
        if any(map(self.peers.name.search, table.cells)):
            return [row for row in table.rows if row and self._is_a_fee(row[0])]
        rows = [row for row in table.rows if row and not self.peers.any_named_in(" ".join(row))]
        if _is_of_models(table):
            rows = [row for row in rows if self._may_take_it_in(row[0])]
        text = " ".join([headings, titles, *(cell for row in rows for cell in row)])
        return table.header + rows if rows and billing_words.gives_rates(text) else []

    def _is_a_fee(self, label: str) -> bool:
        return bool(billing_words.FEE_LABEL.match(label)) and not self.peers.any_named_in(label)

    def _may_take_it_in(self, label: str) -> bool:
        """Whether a row is for a group that may have the model, or for the class that the model's own row gives."""
        if label in self._own_cells and any(map(str.isdigit, label)):
            return True
        if set(WORD.findall(label.lower())) <= set(filter(str.isalpha, self._words)) and label:
            return True
        is_own_family = WORD.findall(label.lower())[:1] == self._words[:1]
        return bool(GROUP.search(label)) and (is_own_family or not self.peers.family_named_in(label))


def _as_line(row: TableRow) -> str:
    return f"| {' | '.join(row)} |"


def _is_of_models(table: PageTable) -> bool:
    """Whether it lists models, or gives an amount for input and output as one model's table does."""
    titles = [*(cell for row in table.header for cell in row), *(row[0] for row in table.rows if row)]
    has_both_sides = table.is_priced and all(any(map(side.search, titles)) for side in SIDES.values())
    return has_both_sides or table.lists_models
