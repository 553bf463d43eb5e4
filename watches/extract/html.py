"""What a web page says."""

import codecs
from functools import partial

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from watches.extract.body import NEWS, PRICE_NEWS, find_document
from watches.extract.elements import Element, build_tree, to_text
from watches.extract.extraction import DocumentForm, Extraction, SourceScope, UnreadableError, check_length
from watches.extract.limits import read_in_child
from watches.extract.links import without_tracking
from watches.extract.markup import is_cheap_to_parse
from watches.extract.pricing_pages.html_sections import read_sections
from watches.extract.pricing_pages.rows import read_rows
from watches.extract.pricing_pages.sections import tells_of_a_rate
from watches.extract.words import tidy

IGNORED_TAGS = ["script", "style", "svg", "template", "noscript", "iframe", "canvas", "select", "textarea"]
ICONS = "td img[alt], td svg[aria-label], td [role=img][aria-label]:empty"
UTF_16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)  # in any other encoding, a NUL is a stray
MIN_TEXT_LENGTH = 200  # a page with less, and a hundred times as much markup, is waiting for its scripts


def read_html(raw: bytes, scope: SourceScope) -> Extraction:
    return _read(raw, scope) if is_cheap_to_parse(raw) else read_in_child(partial(_read, raw, scope))


def _read(raw: bytes, scope: SourceScope) -> Extraction:
    page = LexborHTMLParser(raw if raw.startswith(UTF_16) else raw.replace(b"\x00", b""), encoding=True)
    has_scripts = bool(page.tags("script"))
    for icon in reversed(page.css(ICONS)) if page.tags("td") else ():
        icon.insert_before(f" {icon.attributes.get('alt') or icon.attributes.get('aria-label') or ''} ")
    if scope.rows:
        _spell_out(page)
    page.strip_tags(IGNORED_TAGS)
    parts: list[Element | str]
    if scope.selector:
        parts = [part for node in _select(page, scope.selector) for part in (build_tree(node), "\n")]
    else:
        news = PRICE_NEWS if scope.kind == "pricing" else NEWS
        parts = find_document(build_tree(page.body), news) if page.body else []
    check_length(text := to_text(parts))
    text = without_tracking(tidy(text))
    is_shell = not scope.selector and len(text) < MIN_TEXT_LENGTH and len(raw) > 100 * MIN_TEXT_LENGTH
    if has_scripts and (is_shell or not text):
        doubt = "The page has almost no text: it needs JavaScript. Save it from a browser, and upload it."
        return Extraction(DocumentForm.PAGE, text, doubt=doubt, needs_javascript=True)
    if text.count("\ufffd") > len(text) / 100:
        raise UnreadableError("The page is not UTF-8 and does not name its encoding. Save it as UTF-8 and upload it.")
    if not (scope.rows and text):
        return Extraction(DocumentForm.PAGE, text)
    banners = [" ".join(tidy(part).split()) for part in parts if isinstance(part, str)]
    return read_rows(read_sections(parts), scope, filter(None, banners))


def _spell_out(page: LexborHTMLParser) -> None:
    """Add to the text a tooltip that tells of a rate, and the gap between a model's link and a badge after it."""
    for element in page.css("body [title]"):
        if tells_of_a_rate(tooltip := element.attributes.get("title") or ""):
            element.insert_child(f" ({tooltip})")
    for element in page.css("td a + span, td a + code"):
        element.insert_before(" ")


def _select(page: LexborHTMLParser, selector: str) -> list[LexborNode]:
    """The matches that are not within another match."""
    try:
        nodes = page.css(selector)
    except SelectolaxError:
        raise UnreadableError(f"“{selector}” is not a CSS selector.") from None
    if not nodes:
        raise UnreadableError(f"Nothing in the page matches “{selector}”.")
    outermost, taken = [], set()
    for node in nodes:
        if node.mem_id not in taken:
            outermost.append(node)
            taken |= {inner.mem_id for inner in node.traverse()}
    return outermost
