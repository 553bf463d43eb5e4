"""Which part of a web page is the document, and which its menus, banners and widgets.

No rule names a site, and a class name alone never drops a paragraph: a missed change is worse than a false alarm.
"""

import re
from collections.abc import Iterator

from watches.extract.elements import (
    BLOCKS,
    HEADINGS,
    MAX_NAMES_LENGTH,
    MIN_PROSE_LENGTH,
    SCREEN_READER_NAME,
    Element,
    to_text,
)
from watches.extract.lifecycle import ENDING
from watches.extract.prose import EFFECT
from watches.extract.rates import MONEY

MAX_BUTTON_LENGTH = 30  # a longer button is a question, or the heading of a collapsed section
MAX_NOTICE_LENGTH = 600  # of a notice whose id and classes do not mark it as one
MIN_MESSAGE_LENGTH = 15  # a shorter text is a badge or a label
MAX_BOILERPLATE_SHARE = 0.3  # of the page's text

BODY = {"main", "article"}
BODY_PARTS = BODY | {"section", "p", "table"}
RUNNING_TEXT = {"table", "p", "li", *HEADINGS}
BOILERPLATE = {"nav", "navigation", "search", "dialog", "alertdialog", "menu", "menubar"}
# Boilerplate around the body; inside it, these also hold titles and footnotes.
MARGINS = {"footer", "contentinfo", "header", "banner"}
# Boilerplate around the body, unless they hold prose: a page with no `main` may keep its warnings in them.
SIDES = {"aside", "complementary", "form"}
MARGIN_NAME = re.compile(r"(?<![a-z])(?:nav|navbar|menu|footer|banner|promo|announcement|modal|popup|login)(?![a-z])")
# A section on "social impact" has such a name too, so these count only on something that is mostly links.
LINK_LIST_NAME = re.compile(
    r"(?<![a-z])(?:nav|navigation|menu|footer|sidebar|breadcrumbs?|toc|pagination|dropdown|social|share|feedback"
    r"|related|skip)(?![a-z])"
)
ALERTS = {"alert", "status"}
ALERT_NAME = re.compile(
    r"(?<![a-z])(?:alert|warn(?:ing)?|danger|caution|deprecat[a-z]+|incident|outage|notice|admonition)(?![a-z])"
    r"|(?:status|notice|maintenance)[ _-]*(?:banner|bar)|banner[ _-]*(?:status|notice)"
)
SMALL_PRINT_NAME = re.compile(r"(?:cookies?|consent|privacy|legal|copyright)[ _-]*notice")
# These mostly advertise, so like unmarked text they count only if they have `NEWS`.
BANNER_NAME = re.compile(r"banner|announce")
NEWS = re.compile(
    rf"{ENDING.pattern}|\b(?:outage|degraded|elevated error"
    r"|pric(?:es?|ing) (?:will |ha(?:s|ve) )?(?:chang|increas|ris|go(?:es)? up))"
)
# On a pricing page, so does any amount or share, in whatever language.
PRICE_NEWS = re.compile(
    rf"{NEWS.pattern}|(?i:{MONEY.pattern}|{EFFECT.pattern})|\b(?:discount|surcharge|cheaper|new (?:pric|rates))"
)
INNER_CAPITAL = re.compile(r"(?<=[a-z])[A-Z]")
# An alert in one of these answers something that the visitor did.
INTERACTIVE = {"search", "dialog", "alertdialog", "menu", "button"}
TRANSIENT_NAME = re.compile(r"announcer|toast|snackbar|spinner|loading|modal")
HIDDEN_STYLE = re.compile(r"display: ?none|visibility: ?hidden")
CONSENT_NAME = re.compile(r"cookie|consent|gdpr|(?<![a-z])(?:cky|cmp)-")


def find_document(body: Element, news: re.Pattern[str] = NEWS) -> list[Element | str]:
    """The parts of a page's body that are its document. The rest of the tree is cut away."""
    _drop_widgets(body, body.size)
    parts = _main_parts(body, body.size) or [body]
    alerts = list(dict.fromkeys(_alerts(body, parts, body.size, news)))
    for part in parts:
        _drop_boilerplate(part, body.size, in_body=part.role in BODY_PARTS)
    if alerts:  # one that is still in the document stays where it is, under its heading
        kept = to_text(parts)
        alerts = [alert for alert in alerts if alert not in kept]
    shown: list[Element | str] = [*alerts, *parts]
    return [piece for part in shown for piece in (part, "\n")]


def _is_named(element: Element, pattern: re.Pattern[str]) -> bool:
    return bool(pattern.search(element.names))


def _drop_widgets(element: Element, total: int) -> None:
    """Consent widgets go first and whatever their size, as one can be longer than the document."""
    for child in element.inner:
        if not child.may_have_widgets:
            continue
        element.size -= child.size
        if _is_screen_reader_hint(child) or (_is_consent_widget(child) and total - child.size >= MIN_PROSE_LENGTH):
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


def _alerts(element: Element, parts: list[Element], total: int, news: re.Pattern[str]) -> Iterator[str]:
    """The text of each alert or status banner that lies outside `parts`."""
    for child in element.inner:
        is_core = child.has_main or child.has_title or child.role in BODY
        is_in_document = child.tag == "table" and parts[0].tag == "body"
        if is_in_document or (is_core and any(child is part for part in parts)):
            continue
        if child.has_main or (is_core and child.size * 2 >= total):  # it may hold the document
            yield from _alerts(child, parts, total, news)
        elif not is_core and (child.role in INTERACTIVE or _is_link_list(child) or not _is_shown(child)):
            continue
        elif _is_alert(child) or _has_news(child, news):
            _drop_buttons(child)
            yield to_text([child])
        else:
            yield from _alerts(child, parts, total, news)


def _is_link_list(element: Element) -> bool:
    return element.tag in ("ul", "ol") and element.linked == element.size


def _is_alert(element: Element) -> bool:
    is_marked = element.role in ALERTS or element.attributes.get("aria-live") == "assertive" or _has_alert_name(element)
    return is_marked and not (element.asks_consent and "cookie" in to_text([element]).lower())


def _has_alert_name(element: Element) -> bool:
    """Whether it is named like `alert-bar`, `MuiAlert` or `<site-alert>`."""
    if element.tag not in BLOCKS and "-" not in element.tag and element.loose < MIN_MESSAGE_LENGTH:
        return False
    names = f"{element.tag} {element.attributes.get('id')} {element.attributes.get('class')}"[:MAX_NAMES_LENGTH]
    names = INNER_CAPITAL.sub(r"-\g<0>", names).lower()
    return bool(ALERT_NAME.search(names)) and not SMALL_PRINT_NAME.search(names)


def _has_news(element: Element, news: re.Pattern[str]) -> bool:
    """Whether a message tells of a retirement, an outage or a new price. Many sites mark one only by its colour."""
    if not MIN_MESSAGE_LENGTH <= element.size <= MAX_NOTICE_LENGTH:
        return False
    is_message = element.loose >= MIN_MESSAGE_LENGTH or _is_named(element, BANNER_NAME)
    return is_message and bool(news.search(to_text([element]).lower()))


def _is_shown(element: Element) -> bool:
    attributes = element.attributes
    if "hidden" in attributes or attributes.get("aria-hidden") == "true":
        return False
    return not (HIDDEN_STYLE.search(attributes.get("style") or "") or _is_named(element, TRANSIENT_NAME))


def _drop_buttons(element: Element) -> None:
    for child in element.inner:
        if child.role == "button" and child.size <= MAX_BUTTON_LENGTH:
            child.empty()
        else:
            _drop_buttons(child)


def _main_parts(element: Element, total: int) -> list[Element]:
    """The outermost main or article element that holds at least half of the text, and siblings that continue it."""
    if element.role in BODY:
        return [element]
    largest = max(element.inner, key=lambda child: child.size, default=None)
    if largest is None or largest.size * 2 < total or not (main := _main_parts(largest, total)):
        return []
    needs_title = not any(part.has_title for part in main)
    parts = []
    for child in element.inner:
        if child is largest:
            parts += main
        elif (needs_title and child.has_title) or _continues_main(child):
            parts.append(child)
    return parts


def _continues_main(element: Element) -> bool:
    has_substance = element.has_table or (element.has_prose and _is_content(element))
    return element.role in BODY_PARTS and has_substance and not _is_named(element, MARGIN_NAME)


def _is_content(element: Element) -> bool:
    """Whether it has few links and asks for no consent."""
    return element.linked * 5 < element.size and not element.asks_consent


def _drop_boilerplate(element: Element, total: int, *, in_body: bool) -> None:
    for child in element.inner:
        if _is_boilerplate(child, total, in_body=in_body):
            child.empty()
        elif child.tag not in RUNNING_TEXT:
            _drop_boilerplate(child, total, in_body=in_body or child.role in BODY)


def _is_boilerplate(element: Element, total: int, *, in_body: bool) -> bool:
    if element.has_title or element.has_main or element.has_table or element.size >= total * MAX_BOILERPLATE_SHARE:
        return False
    if element.role in ALERTS and _is_alert(element) and _is_shown(element):
        return False
    if element.role in BOILERPLATE:
        return True
    if element.role in MARGINS and not in_body:
        return not ((element.has_prose or element.has_heading) and _is_content(element))
    if (
        not in_body
        and element.asks_consent
        and element.size <= MAX_NOTICE_LENGTH
        and "cookie" in to_text([element]).lower()
    ):
        return True
    if element.has_prose:
        return False
    if element.role == "button":
        unfolds = "aria-expanded" in element.attributes and "aria-haspopup" not in element.attributes
        return element.size <= MAX_BUTTON_LENGTH and not (in_body and unfolds)
    if not in_body and (element.role in SIDES or _is_named(element, MARGIN_NAME)):
        return True
    is_links = element.linked * 2 >= element.size and element.tag not in RUNNING_TEXT
    return is_links and _is_named(element, LINK_LIST_NAME)
