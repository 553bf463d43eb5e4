"""The part of a pricing page that is about one model."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from fieldkit.source_facts import SourceFacts
from watches.extract import opt_ins, prose, specs
from watches.extract.extraction import DocumentForm, Extraction, SourceScope, UnreadableError
from watches.extract.names import name_pattern, undated
from watches.extract.prices import price_lines
from watches.extract.pricing_pages import asides, billing_words, cards, model_tables, opt_in_tables, samples, terms
from watches.extract.pricing_pages.currencies import add_currencies
from watches.extract.pricing_pages.name_lists import NameLists
from watches.extract.pricing_pages.sections import PageSection
from watches.extract.rates import OTHER_DOLLARS, NumberedTables, standard_rates, units

GENERAL = "For any model: "  # starts the line of a term that names none
MAX_LENDERS = 10
# Not three decimals after a whole number: $1.000 may be a thousand.
AMOUNT = re.compile(r"(?<=[$€£])(?:(0)\.(\d+)|(\d+)\.(\d\d?))(?![.,]?\d)")


def read_rows(sections: list[PageSection], scope: SourceScope, banners: Iterable[str] = ()) -> Extraction:
    """The model's rows under their headings and headers, its card, the prose about it, and the footnotes to those.

    `banners`, the alerts around a web page's body, count in any language unless they name only other models.
    """
    model = scope.priced_as or scope.model
    for section in sections:
        add_currencies(section)
    for spelling, exact in _spellings(model):
        has_table = any(table.is_priced or table.is_free for _, table in model_tables.find(sections, exact))
        if has_table or cards.own_cards(sections, exact):
            name = name_pattern(spelling, short=True)
            break
    else:
        doubt = f"The page has no table row or card that prices {model}."
        return Extraction(DocumentForm.ROWS, f"{model} is not in the page's tables", doubt=doubt)
    neighbours = cards.find_neighbours(sections, spelling, name)
    own_cards = cards.own_cards(sections, name)
    for card in () if has_table else own_cards:
        cards.move_rates_to_table(card, name)
    labels = list(dict.fromkeys([*model_tables.peer_labels(sections, name), *neighbours.names]))
    peers = prose.Peers(labels, name)
    own = list(model_tables.find(sections, exact))
    counted = opt_in_tables.counted(own, name, opt_ins.split(scope.opt_ins))

    tables = _counted_tables(sections, name, counted)
    numbered_lines = [(number, line) for number, table in tables for line in model_tables.as_lines(table, name)]
    numbered_lines += _own_prose(sections, peers, neighbours, counted)
    pointers = [(number, mark) for number, line in numbered_lines for mark in prose.marks_in(line)]
    lines = [line for _, line in numbered_lines]
    lines += prose.footnotes(pointers, [section.paragraphs for section in sections], peers)
    lines += _borrowed_rates(sections, lines, labels, spelling)

    general = list(_general_terms(sections, terms.Terms(sections, tables, spelling, peers), neighbours, counted))
    own_lines = set(lines)
    standard = (term for term in general if opt_ins.of_sentence(term) <= counted)
    lines += [GENERAL + term for term in standard if term not in own_lines]
    given = set(lines)  # a banner is also read as prose
    lines += [GENERAL + banner for banner in banners if not (GENERAL + banner in given or peers.any_named_in(banner))]

    said = "\n".join(map(NameLists(spelling, name, labels).shorten, lines))
    priced = [table for _, table in opt_in_tables.keep(own, name, counted)]
    is_in_doubt = own_cards or any(OTHER_DOLLARS.search(term) or _makes_opt_in_default(term) for term in general)
    prices = {} if is_in_doubt else standard_rates(priced)
    text = "\n".join([*(price_lines(prices) if prices else units(priced)), AMOUNT.sub(_amount, said)])
    return Extraction(DocumentForm.ROWS, text, SourceFacts(prices=prices))


def _spellings(model: str) -> Iterator[tuple[str, re.Pattern[str]]]:
    """The names to look for, best first: a dated snapshot's own, its undated one, and that without the maker's."""
    for name in dict.fromkeys((model, undated(model))):
        yield name, name_pattern(name)
    # Only at the start of a cell or heading: "Other Large 2" is another maker's.
    yield name, re.compile(f"^{name_pattern(name, short=True).pattern}", re.IGNORECASE)


def _counted_tables(sections: list[PageSection], name: re.Pattern[str], counted: set[str]) -> NumberedTables:
    """The model's part of each table, without what bears on none of the rates that count."""
    tables = opt_in_tables.keep(list(model_tables.find(sections, name, by_mention=True)), name, counted)
    tables = asides.without_descriptions(asides.without_blanks(tables, name))
    tables = specs.without_cells(tables, chain.from_iterable(section.paragraphs for section in sections))
    return asides.without_titles(tables, name)


def _own_prose(
    sections: list[PageSection], peers: prose.Peers, neighbours: cards.Neighbours, counted: set[str]
) -> Iterator[tuple[int, str]]:
    """Each sentence about the model, after the number of its section."""
    for number, section in enumerate(sections):
        if opt_in_tables.of_headings(section.headings, peers.name) <= counted:
            titled = section.is_under(peers.name) or section in neighbours.shared
            if titled and section.is_panel:
                about = [sentence for paragraph in section.paragraphs for sentence in prose.sentences(paragraph)]
            else:
                about = list(prose.sentences_about(section.paragraphs, peers, titled=titled))
            if about and not section.tables:
                about = samples.without_calls(about, [section.headings, *section.lines])
            if about and prose.MONTH.search(section.heading):
                about.insert(0, section.heading)  # it may date a new price
            yield from ((number, sentence) for sentence in about if not asides.is_tagline(sentence))


def _general_terms(
    sections: list[PageSection], page_terms: terms.Terms, neighbours: cards.Neighbours, counted: set[str]
) -> Iterator[str]:
    name = page_terms.peers.name
    for section in sections:
        yield from page_terms.of_own_class(section)
        is_opt_in = not opt_in_tables.of_headings(section.headings, name) <= counted
        is_anothers = section.is_panel if section in neighbours.others else page_terms.heads_other_models(section)
        if is_opt_in or is_anothers:
            yield from page_terms.of_section_aside(section)
        elif section in neighbours.others:
            yield from page_terms.of_section(cards.without_rates(section))
        elif not (section.is_under(name) or section in neighbours.shared):
            yield from page_terms.of_section(section)


def _borrowed_rates(sections: list[PageSection], lines: list[str], labels: list[str], model: str) -> list[str]:
    """The rates of any other model that this one is said to be billed as."""
    if not (lenders := prose.billed_as(lines, labels, model)):
        return []
    if len(lenders) > MAX_LENDERS:
        raise UnreadableError(f"The page bills {model} as more than {MAX_LENDERS} other models. Watch the whole page.")
    name = re.compile("|".join(name_pattern(label).pattern for label in lenders), re.IGNORECASE)
    tables = (table for _, table in model_tables.find(sections, name) if table.is_priced)
    in_cards = (line for card in cards.own_cards(sections, name) for line in card.lines)
    return [*(line for table in tables for line in model_tables.as_lines(table, name)), *in_cards]


def _makes_opt_in_default(term: str) -> bool:
    return billing_words.sets_default(term) and not opt_ins.STANDARD.search(term.lower().replace("default", ""))


def _amount(match: re.Match[str]) -> str:
    whole, fraction = filter(None, match.groups())
    return f"{whole}.{fraction.rstrip('0'):0<2}" if fraction.strip("0") else whole
