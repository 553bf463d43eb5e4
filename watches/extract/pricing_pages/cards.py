"""Rate cards: sections of a pricing page that are headed by a model's name, and give its prices with no table."""

import re
from dataclasses import dataclass, field, replace

from watches.extract.names import SIBLINGS
from watches.extract.pricing_pages.billing_words import FEE_LABEL
from watches.extract.pricing_pages.model_tables import BADGE, TIER
from watches.extract.pricing_pages.sections import PageSection
from watches.extract.pricing_pages.terms import GROUP
from watches.extract.prose import MONTH, WORD
from watches.extract.rates import MONEY, SIDES, UNIT, PageTable
from watches.extract.specs import THRESHOLD

MAX_LABEL_WORDS = 3
NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


@dataclass
class Neighbours:
    """The cards that word a rate as the model's own card does."""

    others: set[PageSection] = field(default_factory=set)  # those of other models
    shared: set[PageSection] = field(default_factory=set)  # those that may price this one too, such as a tool's

    @property
    def names(self) -> list[str]:
        """A title with no version, such as "Pro" or "New", is too common a word to look for in prose."""
        return sorted(card.heading for card in self.others if any(map(str.isdigit, card.heading)))


def own_cards(sections: list[PageSection], name: re.Pattern[str]) -> list[PageSection]:
    return [
        section
        for section in sections
        if _gives_rates(section) and any(outer.is_headed_by(name) for outer in (*section.parents, section))
    ]


def find_neighbours(sections: list[PageSection], model: str, name: re.Pattern[str]) -> Neighbours:
    own = own_cards(sections, name)
    levels = {card.level for card in own}
    wordings = {wording for card in own for wording in _wordings(card)}
    neighbours = Neighbours()
    for section in sections[1:]:
        if section.level in levels and wordings & _wordings(section) and not section.is_under(name):
            if _is_a_name(section.heading, model) and not any(map(name.search, section.lines)):
                neighbours.others.add(section)
            else:
                neighbours.shared.add(section)
    return neighbours


def move_rates_to_table(card: PageSection, name: re.Pattern[str]) -> None:
    """Make its amounts and their labels a table of one column, so that they are read like any other model's rows."""
    lines = (" ".join(line.split()) for line in card.lines if _is_row(line))
    card.tables.append(
        PageTable([[card.heading]], [[line] for line in lines if not (name.fullmatch(line) or BADGE.match(f" {line}"))])
    )
    card.lines = without_rates(card).lines


def without_rates(card: PageSection) -> PageSection:
    return replace(card, lines=[line for line in card.lines if not _is_row(line)])


def _is_row(line: str) -> bool:
    return not line.endswith((".", ":")) and (bool(MONEY.search(line)) or len(line.split()) <= MAX_LABEL_WORDS)


def _gives_rates(section: PageSection) -> bool:
    """A bare amount is not enough, since on some pages it stands above its heading."""
    text = "\n".join(filter(_is_row, section.lines))
    return bool(MONEY.search(text)) and any(sign.search(text) for sign in (UNIT, *SIDES.values()))


def _wordings(section: PageSection) -> set[str]:
    lines = (line for paragraph in section.lines for line in paragraph.split("\n"))
    return {NUMBER.sub("", line) for line in lines if MONEY.search(line)}


def _is_a_name(heading: str, model: str) -> bool:
    """Whether it looks like another model's, and is not the title of a rate, of a group or of this model's family."""
    words, own = WORD.findall(heading.lower()), WORD.findall(model.rpartition("/")[2].lower())
    has_version = any(map(str.isdigit, heading))
    # For `example-large-2-5-mini`, "Example 2.5" is its family, while "Large 2" and "Example Large 2.5" are models.
    lacks_class = any(word.isalpha() and word not in words and not re.fullmatch(SIBLINGS, word) for word in own[1:])
    is_family = set(words) <= set(own) and (lacks_class or not has_version)
    is_rate = TIER.match(heading) or any(sign.search(heading) for sign in (THRESHOLD, MONTH, UNIT, GROUP))
    return (has_version or words[:1] == own[:1]) and not (is_family or is_rate or FEE_LABEL.match(heading))
