"""A parsed page as a light tree that knows how much text, and of what sort, each element holds."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from selectolax.lexbor import LexborNode

from watches.extract.extraction import UnreadableError

MAX_ELEMENTS = 100_000
MAX_DEPTH = 400
TOO_DEEP = f"The page nests its elements more than {MAX_DEPTH} deep."
MAX_NAMES_LENGTH = 500  # of an element's id and classes; the rest is ignored
MIN_PROSE_LENGTH = 80  # characters outside links, in one block, that make it a paragraph

HEADINGS = {f"h{level}": level for level in range(1, 7)}
CELLS = {"td", "th"}
BLOCKS = {
    *("address", "article", "aside", "blockquote", "body", "br", "button", "caption", "dd", "details", "dialog", "div"),
    *("dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "label", "li", "main", "nav"),
    *("ol", "p", "pre", "section", "summary", "table", "tr", "ul", *CELLS, *HEADINGS),
}
# Markup that changes what the words mean.
MARKS = {"tr": ("\n", " |\n"), "td": (" | ", ""), "th": (" | ", ""), "sup": ("^", ""), "del": ("~~", "~~")}
MARKS["s"] = MARKS["strike"] = MARKS["del"]
CONSENT_BUTTON = re.compile(r"\b(?:accept|allow|agree|reject|decline|deny|got it|ok|okay)\b", re.IGNORECASE)
CONSENT_LINK = re.compile(
    r"\s*(?:(?:accept|allow|reject|decline)(?: all| cookies)?|i agree|got it!?)\s*", re.IGNORECASE
)


@dataclass(slots=True)
class Element:
    tag: str
    role: str
    attributes: dict[str, str | None]
    # Tuples, because the garbage collector skips those that are empty or hold only text, as most do.
    children: tuple["Element | str", ...] = ()
    inner: tuple["Element", ...] = ()  # the children that are elements with text
    size: int = 0  # characters, white space aside
    linked: int = 0  # of those, in links and buttons
    loose: int = 0  # of those, unlinked and in no block within this element
    has_prose: bool = False
    has_main: bool = False
    has_title: bool = False  # an h1
    has_heading: bool = False
    has_table: bool = False
    asks_consent: bool = False

    @property
    def names(self) -> str:
        """Its id and classes, in lower case."""
        return f"{self.attributes.get('id') or ''} {self.attributes.get('class') or ''}"[:MAX_NAMES_LENGTH].lower()

    def empty(self) -> None:
        self.children = self.inner = ()


def build_tree(node: LexborNode) -> Element:
    """The node as an `Element`. Raises `UnreadableError` if it is too deep or has too many elements."""
    return _build(node, 0, count())


def _build(node: LexborNode, depth: int, seen: Iterator[int]) -> Element:
    if depth > MAX_DEPTH:
        raise UnreadableError(TOO_DEEP)
    if next(seen) > MAX_ELEMENTS:
        raise UnreadableError(f"The page has more than the limit of {MAX_ELEMENTS:,} elements.")
    tag, attributes = node.tag or "", node.attributes
    element = Element(tag, attributes.get("role") or tag, attributes)
    if "data-cfemail" in attributes and (address := _decode_email(attributes["data-cfemail"] or "")):
        element.children = (address,)
        element.size = element.loose = len(address)
        return element
    children: list[Element | str] = []
    with_text = []
    for child in node.iter(include_text=True):
        if child.is_element_node:
            inner = _build(child, depth + 1, seen)
            children.append(inner)
            if inner.size:
                with_text.append(inner)
                element.size += inner.size
                element.linked += inner.linked
                element.loose += 0 if inner.tag in BLOCKS else inner.loose
                element.has_prose |= inner.has_prose
                element.has_main |= inner.has_main
                element.has_title |= inner.has_title
                element.has_heading |= inner.has_heading
                element.has_table |= inner.has_table
                element.asks_consent |= inner.asks_consent
        elif text := child.text_content:
            children.append(text := text.replace("\n", " "))
            size = 0 if text.isspace() else len(text) - text.count(" ") - text.count("\t")
            element.size += size
            element.loose += size
    element.children, element.inner = tuple(children), tuple(with_text)
    if tag == "button" or (tag == "a" and "href" in attributes):
        element.linked, element.loose = element.size, 0
    elif tag == "table":
        element.has_table = True
    elif tag == "main":
        element.has_main = True
    elif tag in HEADINGS:
        element.has_heading = True
        element.has_title |= tag == "h1"
    if element.role == "button" and element.size <= MIN_PROSE_LENGTH:
        element.asks_consent |= bool(CONSENT_BUTTON.search(node.text()))
    elif tag == "a" and element.size <= len("decline cookies"):
        element.asks_consent |= bool(CONSENT_LINK.fullmatch(node.text()))
    element.has_prose |= element.loose >= MIN_PROSE_LENGTH
    return element


def _decode_email(code: str) -> str:
    """Undo Cloudflare's e-mail obfuscation, whose key (the first byte) differs on every fetch."""
    try:
        key, *rest = bytes.fromhex(code)
    except ValueError:
        return ""
    return bytes(byte ^ key for byte in rest).decode(errors="replace")


def child_elements(element: Element) -> Iterator[Element]:
    """The child elements, those with no text included."""
    return (child for child in element.children if isinstance(child, Element))


def to_text(parts: Sequence[Element | str], *, in_cell: bool = False) -> str:
    """The text, with a line for each block and each table row."""
    pieces: list[str] = []
    _write(parts, in_cell, pieces)
    return "".join(pieces)


def _write(parts: Sequence[Element | str], in_cell: bool, pieces: list[str]) -> None:
    for part in parts:
        if isinstance(part, str):
            pieces.append(part)
        else:
            gap = (" " if in_cell else "\n") if part.tag in BLOCKS else ""
            before, after = MARKS.get(part.tag) or (gap, gap)
            pieces.append(before)
            _write(part.children, in_cell or part.tag == "tr", pieces)
            pieces.append(after)
