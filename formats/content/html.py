"""A web page's body, without its menus, banners and widgets.

No rule names a site, and a guess never drops a paragraph of prose: a missed change is worse than a false alarm.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from formats.content.reading import Content, Form, Unreadable
from formats.content.words import tidy

MAX_TAGS = 200_000
MAX_DEPTH = 400
PROSE = 80  # characters outside links, in one block, that make it a paragraph
LABEL = 30  # characters; a longer button is a question or a heading that unfolds
SMALL = 0.3  # of the page's text

UNSEEN = "script, style, svg, template, noscript, iframe, canvas, select, textarea"
BLOCKS = re.compile(
    r"address|article|aside|blockquote|body|br|button|caption|d[dlt]|details|dialog|div|fieldset|figcaption|figure"
    r"|footer|form|h[1-6r]|header|label|li|main|nav|[ou]l|p|pre|section|summary|table|t[dhr]"
)
# Markup that changes what the words mean.
MARKS = {"tr": ("\n", " |\n"), "td": (" | ", ""), "th": (" | ", ""), "sup": ("^", ""), "del": ("~~", "~~")}
MARKS["s"] = MARKS["strike"] = MARKS["del"]

BODY = {"main", "article"}
BODY_PARTS = BODY | {"section", "p", "table"}
RUNNING_TEXT = {"table", "p", "li", "h1", "h2", "h3", "h4", "h5", "h6"}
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
CONSENT_BUTTON = re.compile(r"accept|allow|agree|reject|decline|deny|got it|\bok\b", re.IGNORECASE)
SCREEN_READER_NAME = re.compile(r"sr-only|visually-?hidden|screen-?reader")


@dataclass(slots=True)
class Element:
    tag: str
    role: str
    names: str
    children: list["Element | str"] = field(default_factory=list)
    size: int = 0  # characters, white space aside
    linked: int = 0  # of those, in links and buttons
    loose: int = 0  # of those, unlinked and in no block within this element
    has_prose: bool = False
    has_core: bool = False  # an h1, or the main element
    has_table: bool = False
    asks_consent: bool = False


def read_html(raw: bytes, selector: str = "") -> Content:
    if raw.count(b"<") > MAX_TAGS:
        raise Unreadable(f"The page has more than the limit of {MAX_TAGS:,} tags.")
    page = LexborHTMLParser(raw, encoding=True)
    for node in reversed(page.css(UNSEEN)):
        node.decompose()
    if selector:
        pieces = [piece for node in _select(page, selector) for piece in (*_write(_measure(node)), "\n")]
    else:
        pieces = list(_write(_main_text(_measure(page.body)))) if page.body else []
    text = tidy("".join(pieces))
    if not text:
        doubt = "The page has no text. If it needs JavaScript, save it and upload it."
        return Content(Form.PAGE, "", doubt=doubt, needs_javascript=b"<script" in raw)
    if text.count("\ufffd") > len(text) / 100:
        raise Unreadable("The page is not UTF-8 and does not name its encoding. Save it as UTF-8 and upload it.")
    return Content(Form.PAGE, text)


def _select(page: LexborHTMLParser, selector: str) -> list[LexborNode]:
    try:
        nodes = page.css(selector)
    except SelectolaxError:
        raise Unreadable(f"“{selector}” is not a CSS selector.") from None
    if not nodes:
        raise Unreadable(f"Nothing in the page matches “{selector}”.")
    return nodes


def _measure(node: LexborNode, depth: int = 0) -> Element:
    if depth > MAX_DEPTH:
        raise Unreadable(f"The page nests its elements more than {MAX_DEPTH} deep.")
    tag, attributes = node.tag or "", node.attributes
    names = f"{attributes.get('id') or ''} {attributes.get('class') or ''}".lower()
    element = Element(
        tag, attributes.get("role") or tag, names, has_core=tag in ("h1", "main"), has_table=tag == "table"
    )
    address = _hidden_address(attributes.get("data-cfemail") or "")
    for child in [address] if address else node.iter(include_text=True):
        if isinstance(child, str) or child.is_text_node:
            text = child if isinstance(child, str) else child.text_content or ""
            size = len("".join(text.split()))
            element.children.append(text.replace("\n", " "))
            element.size += size
            element.loose += size
        elif child.is_element_node:
            inner = _measure(child, depth + 1)
            element.children.append(inner)
            element.size += inner.size
            element.linked += inner.linked
            element.loose += 0 if BLOCKS.fullmatch(inner.tag) else inner.loose
            element.has_prose |= inner.has_prose
            element.has_core |= inner.has_core
            element.has_table |= inner.has_table
            element.asks_consent |= inner.asks_consent
    if tag == "button" or (tag == "a" and "href" in attributes and not address):
        element.linked, element.loose = element.size, 0
    if element.role == "button" and element.size <= PROSE:
        element.asks_consent |= bool(CONSENT_BUTTON.search(node.text()))
    element.has_prose |= element.loose >= PROSE
    return element


def _hidden_address(code: str) -> str:
    """Undo Cloudflare's e-mail obfuscation, whose key (the first byte) differs on every fetch."""
    try:
        key, *rest = bytes.fromhex(code)
    except ValueError:
        return ""
    return bytes(byte ^ key for byte in rest).decode(errors="replace")


def _main_text(body: Element) -> Element:
    _drop_widgets(body, body.size)
    main = _narrow(body, body.size) or body
    _drop_furniture(main, body.size, in_body=main is not body)
    return main


def _inner(element: Element) -> Iterator[Element]:
    return (child for child in element.children if isinstance(child, Element))


def _drop_widgets(element: Element, total: int) -> None:
    """Consent widgets go first and whatever their size, as one can be longer than the document."""
    for child in _inner(element):
        element.size -= child.size
        if _is_screen_reader_hint(child) or (_is_consent_widget(child) and total - child.size >= PROSE):
            child.children, child.size = [], 0
        _drop_widgets(child, total)
        element.size += child.size


def _is_screen_reader_hint(element: Element) -> bool:
    return bool(SCREEN_READER_NAME.search(element.names)) and not (element.has_prose or element.has_table)


def _is_consent_widget(element: Element) -> bool:
    # A section about consent has the name too. A widget also has a button that gives or refuses it.
    return element.asks_consent and not element.has_core and bool(CONSENT_NAME.search(element.names))


def _narrow(element: Element, total: int) -> Element | None:
    """The outermost main or article element that holds at least half of the text, unless the body goes on beside it."""
    if element.role in BODY:
        return element
    largest = max(_inner(element), key=lambda child: child.size, default=None)
    if largest is None or largest.size * 2 < total:
        return None
    others = (child for child in _inner(element) if child is not largest and child.role in BODY_PARTS)
    if largest.role == "article" and any(child.has_prose or child.has_table for child in others):
        return None
    return _narrow(largest, total)


def _drop_furniture(element: Element, total: int, in_body: bool) -> None:
    for child in _inner(element):
        if _is_furniture(child, total, in_body):
            child.children = []
        elif child.tag not in RUNNING_TEXT:
            _drop_furniture(child, total, in_body or child.role in BODY)


def _is_furniture(element: Element, total: int, in_body: bool) -> bool:
    if element.has_core or element.has_table or element.size >= total * SMALL:
        return False
    if element.role in FURNITURE or (element.role in MARGINS and not in_body):
        return True
    if element.has_prose:
        return False
    if element.role == "button":
        return element.size <= LABEL
    if not in_body and (element.role in SIDES or MARGIN_NAME.search(element.names)):
        return True
    is_links = element.linked * 2 >= element.size and element.tag not in RUNNING_TEXT
    return is_links and bool(LINK_LIST_NAME.search(element.names))


def _write(element: Element, in_cell: bool = False) -> Iterator[str]:
    gap = (" " if in_cell else "\n") if BLOCKS.fullmatch(element.tag) else ""
    before, after = MARKS.get(element.tag, (gap, gap))
    yield before
    for child in element.children:
        if isinstance(child, str):
            yield child
        else:
            yield from _write(child, in_cell or element.tag == "tr")
    yield after
