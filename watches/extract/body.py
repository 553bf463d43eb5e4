"""Which part of a web page is the document, and which its menus, banners and widgets.

No rule names a site, and a class name alone never drops a paragraph: a missed change is worse than a false alarm.
"""

import re
from functools import lru_cache

from watches.extract.elements import HEADINGS, PROSE, Element, written

LABEL = 30  # characters; a longer button is a question or a heading that unfolds
NOTICE = 600  # characters; the most that a cookie notice with no telling name may hold
SMALL = 0.3  # of the page's text
MAX_NAMES = 500  # characters of an element's id and classes that are looked at

BODY = {"main", "article"}
BODY_PARTS = BODY | {"section", "p", "table"}
RUNNING_TEXT = {"table", "p", "li", *HEADINGS}
FURNITURE = {"nav", "navigation", "search", "dialog", "alertdialog", "menu", "menubar"}
# Furniture around the body; inside it, these also hold titles and footnotes.
MARGINS = {"footer", "contentinfo", "header", "banner"}
# Furniture around the body, unless they hold prose: a page with no `main` may keep its warnings in them.
SIDES = {"aside", "complementary", "form"}
MARGIN_NAME = re.compile(r"(?<![a-z])(?:nav|navbar|menu|footer|banner|promo|announcement|modal|popup|login)(?![a-z])")
# A section on "social impact" has such a name too, so these count only on something that is mostly links.
LINK_LIST_NAME = re.compile(
    r"(?<![a-z])(?:nav|navigation|menu|footer|sidebar|breadcrumbs?|toc|pagination|dropdown|social|share|feedback"
    r"|related|skip)(?![a-z])"
)
CONSENT_NAME = re.compile(r"cookie|consent|gdpr|(?<![a-z])(?:cky|cmp)-")
SCREEN_READER_NAME = re.compile(r"(?<!not-)sr-only|visually-?hidden|screen-?reader")


def document_in(body: Element) -> list[Element | str]:
    """The parts of a page's body that are its document. The rest of the tree is cut away."""
    _drop_widgets(body, body.size)
    parts = _narrow(body, body.size) or [body]
    for part in parts:
        _drop_furniture(part, body.size, in_body=part.role in BODY_PARTS)
    return [piece for part in parts for piece in (part, "\n")]


def _is_named(element: Element, pattern: re.Pattern[str]) -> bool:
    return bool(element.attributes) and _finds(pattern, element.names[:MAX_NAMES])


@lru_cache(maxsize=4096)  # a page repeats a few class lists many times
def _finds(pattern: re.Pattern[str], names: str) -> bool:
    return bool(pattern.search(names.lower()))


def _drop_widgets(element: Element, total: int) -> None:
    """Consent widgets go first and whatever their size, as one can be longer than the document."""
    for child in element.inner:
        element.size -= child.size
        if _is_screen_reader_hint(child) or (_is_consent_widget(child) and total - child.size >= PROSE):
            child.empty()
            child.size = 0
        elif child.inner and child.tag != "table":  # in a cell, a hint may be all that says what an icon means
            _drop_widgets(child, total)
        element.size += child.size


def _is_screen_reader_hint(element: Element) -> bool:
    return not (element.has_prose or element.has_table) and _is_named(element, SCREEN_READER_NAME)


def _is_consent_widget(element: Element) -> bool:
    # A section about consent has the name too. A widget also has a button that gives or refuses it.
    is_core = element.has_title or element.has_main
    return element.asks_consent and not is_core and _is_named(element, CONSENT_NAME)


def _narrow(element: Element, total: int) -> list[Element]:
    """The outermost main or article element that holds at least half of the text, with what carries on beside it."""
    if element.role in BODY:
        return [element]
    largest = max(element.inner, key=lambda child: child.size, default=None)
    if largest is None or largest.size * 2 < total or not (main := _narrow(largest, total)):
        return []
    needs_title = not any(part.has_title for part in main)
    parts = []
    for child in element.inner:
        if child is largest:
            parts += main
        elif (needs_title and child.has_title) or _carries_on(child):
            parts.append(child)
    return parts


def _carries_on(element: Element) -> bool:
    has_substance = element.has_table or (element.has_prose and _is_reading(element))
    return element.role in BODY_PARTS and has_substance and not _is_named(element, MARGIN_NAME)


def _is_reading(element: Element) -> bool:
    """Whether it is there to be read, having few links and asking nothing."""
    return element.linked * 5 < element.size and not element.asks_consent


def _drop_furniture(element: Element, total: int, in_body: bool) -> None:
    for child in element.inner:
        if _is_furniture(child, total, in_body):
            child.empty()
        elif child.tag not in RUNNING_TEXT:
            _drop_furniture(child, total, in_body or child.role in BODY)


def _is_furniture(element: Element, total: int, in_body: bool) -> bool:
    if element.has_title or element.has_main or element.has_table or element.size >= total * SMALL:
        return False
    if element.role in FURNITURE:
        return True
    if element.role in MARGINS and not in_body:
        return not ((element.has_prose or element.has_heading) and _is_reading(element))
    if not in_body and element.asks_consent and element.size <= NOTICE and "cookie" in written([element]).lower():
        return True
    if element.has_prose:
        return False
    if element.role == "button":
        unfolds = "aria-expanded" in element.attributes and "aria-haspopup" not in element.attributes
        return element.size <= LABEL and not (in_body and unfolds)
    if not in_body and (element.role in SIDES or _is_named(element, MARGIN_NAME)):
        return True
    is_links = element.linked * 2 >= element.size and element.tag not in RUNNING_TEXT
    return is_links and _is_named(element, LINK_LIST_NAME)
