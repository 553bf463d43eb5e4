"""The parts of a web page that have a label and an end of their own: tabs, cards and parts that fold away."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from watches.extract.elements import BLOCKS, HEADINGS, Element, child_elements
from watches.extract.pricing_pages.html_tables import as_line
from watches.extract.rates import MONEY, SIDES

MAX_CARD_SIZE = 1000  # characters
MAX_TITLE_SIZE = 60


def find_labels(parts: Sequence[Element | str]) -> dict[int, Element]:
    """For the `id()` of each panel, the element that labels it."""
    roots = [part for part in parts if isinstance(part, Element)]
    elements = _descendants(roots)
    labelled = [*_cards(roots), *_tabs(elements), *_folds(elements)]
    return {id(panel): label for panel, label in labelled}


def _descendants(roots: list[Element]) -> list[Element]:
    """In the page's order, with the roots."""
    found, waiting = [], roots[::-1]
    while waiting:
        found.append(waiting.pop())
        waiting += reversed(list(child_elements(found[-1])))
    return found


def _folds(elements: list[Element]) -> Iterator[tuple[Element, Element]]:
    for element in elements:
        if element.tag == "details" and element.inner and element.inner[0].tag == "summary":
            yield element, element.inner[0]


def _tabs(elements: list[Element]) -> Iterator[tuple[Element, Element]]:
    """A panel's tab is the one that names it or that it names. With no ids, the two come in the same order."""
    tabs = [element for element in elements if element.role == "tab"]
    panels = [element for element in elements if element.role == "tabpanel"]
    if any(tab.attributes.get("aria-controls") or tab.attributes.get("id") for tab in tabs):
        by_id, by_target = _unique(tabs, "id"), _unique(tabs, "aria-controls")
        for panel in panels:
            label = by_id.get(panel.attributes.get("aria-labelledby")) or by_target.get(panel.attributes.get("id"))
            if label:
                yield panel, label
        return
    marked = (element for element in elements if element.role in ("tab", "tabpanel"))
    runs = [list(run) for _, run in groupby(marked, key=lambda element: element.role)]
    if runs and runs[0][0].role == "tab" and list(map(len, runs[::2])) == list(map(len, runs[1::2])):
        yield from zip(panels, tabs, strict=True)


def _unique(elements: list[Element], attribute: str) -> dict[str | None, Element | None]:
    """The elements by an attribute's value. A value that several share says nothing."""
    found: dict[str | None, Element | None] = {None: None, "": None}
    for element in elements:
        value = element.attributes.get(attribute)
        found[value] = None if value in found else element
    return found


def _cards(siblings: Sequence[Element]) -> Iterator[tuple[Element, Element]]:
    """Short elements that stand side by side, each with one title. At least two of them have an amount."""
    titled = [(element, _title(element) if len(siblings) > 1 else None) for element in siblings]
    for has_titles, group in groupby(titled, key=lambda pair: pair[1] is not None):
        run = list(group)
        if has_titles and sum(bool(MONEY.search(as_line(card))) for card, _ in run) > 1:
            yield from ((card, title) for card, title in run if title)
        else:
            for element, _ in run:
                yield from _cards(element.inner) if element.tag != "table" else ()


def _title(element: Element) -> Element | None:
    """A short element's only heading. With none, its first line, if rates for both input and output follow that."""
    if element.size > MAX_CARD_SIZE or element.has_table or element.tag in HEADINGS:
        return None
    if element.has_heading:
        first, *others = _headings(element)
        return None if others else first
    title = element
    while title.inner and not title.loose:
        title = title.inner[0]
    if title is element or title.size > MAX_TITLE_SIZE or title.tag not in BLOCKS:
        return None
    is_rate = any(sign.search(as_line(title)) for sign in (MONEY, *SIDES.values()))
    return title if not is_rate and all(side.search(as_line(element)) for side in SIDES.values()) else None


def _headings(element: Element) -> list[Element]:
    if element.tag in HEADINGS:
        return [element]
    return [heading for inner in element.inner if inner.has_heading for heading in _headings(inner)]
