"""From a document's bytes to what it says. The bytes alone decide, so a stored copy can always be read again."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import Any

import webencodings
from pydantic_core import from_json

from formats.content import data, prices, snapshots
from formats.content.html import read_html
from formats.content.pdf import read_pdf
from formats.content.reading import Content, Form, NeedsJavaScript, Scope, Unreadable
from formats.content.text import read_text

MAX_BYTES = 64 * 2**20
MAX_TEXT_BYTES = 16 * 2**20

# For each kind of source that is scoped to a model: readers of parsed JSON, which return None for another's format.
FEEDS: dict[str, tuple[Callable[[Any, str], Content | None], ...]] = {
    "snapshot": (snapshots.read_listing, snapshots.read_single),
    "pricing": (prices.read_litellm, prices.read_openrouter),
}

PAGE_TAG = re.compile(r"<(?:!doctype html|html|head|body)[\s>]", re.IGNORECASE)
JSON_START = re.compile(r'\{\s*["}]|\[\s*(?:[{\["]|\]$)')
NOTICE_LENGTH = 1000  # a longer text that has these words is a document about them
NOTICE = re.compile(
    r"just a moment|checking your browser|verif(?:y|ying) (?:that )?you are (?:a )?human|are you a robot"
    r"|complete the (?:captcha|security check)|unusual traffic|you have been blocked|access denied|too many requests"
    r"|(?:enable|turn on|requires) javascript|(?:sign|log) in to (?:continue|view)|^loading\W*$|^not found$"
    r"|(?:page|document|file) (?:you.{0,30} )?(?:was |is )?(?:not found|(?:could not|couldn't|cannot|can't) be found"
    r"|(?:does not|doesn't) exist|(?:not|isn't) available)|\b40[134]\W{1,3}(?:unauthorized|forbidden|not found)"
    r"|bad gateway|gateway time-?out|internal server error|service (?:is )?(?:temporarily )?unavailable"
    r"|(?:down for|under) maintenance|something went wrong",
    re.IGNORECASE | re.MULTILINE,
)


def extract(raw: bytes, scope: Scope, now: datetime | None = None) -> Content:
    """What `raw` says at face value, whatever it is. Pass the result to `vet` before relying on it.

    `now` picks among dated prices, and is the present if left out. Read a stored version at the time that it was
    recorded: read at a later time, it would hide a price that has taken effect since. See `Content.changes_at`.
    Safe to call from many threads. A PDF takes a child process, so call it outside any transaction.
    """
    try:
        content = _read(raw, scope)
    except Unreadable as error:
        return replace(_opaque(raw), doubt=str(error))
    if content.doubt or content.form not in (Form.PAGE, Form.TEXT):
        return content
    if not content.text:
        return replace(content, doubt="The document is empty.")
    if len(content.text) < NOTICE_LENGTH and (notice := NOTICE.search(content.text)):
        return replace(content, doubt=f"This looks like an error page or a bot challenge: it says “{notice[0]}”.")
    return content


def has_rows(raw: bytes, scope: Scope) -> bool:
    """Whether this is a pricing page with table rows for `scope.model`. Ask once, at pinning, to set `Scope.rows`."""
    content = extract(raw, replace(scope, rows=True))
    return content.form == Form.ROWS and not content.doubt


def vet(content: Content, last: Content | None = None) -> None:
    """Raise Unreadable unless `content` can stand as a version, after `last` if there was one.

    It is a NeedsJavaScript where that is the cause.
    """
    if content.doubt:
        raise (NeedsJavaScript if content.needs_javascript else Unreadable)(content.doubt)
    if last is None or last.doubt:
        return
    if content.form != last.form:
        raise Unreadable(f"This was {last.form}, and is now {content.form}.")
    if content.form not in (Form.PRICES, Form.MODELS) and len(content.text) * 2 < len(last.text):
        raise Unreadable(
            f"The text is under half of its last length: {len(content.text):,} characters, from {len(last.text):,}."
        )


def differs(content: Content, last: Content) -> bool:
    """Whether `content` is a change from `last`. Raises Unreadable if it is neither changed nor unchanged."""
    if content.sha256 == last.sha256:
        return False
    vet(content, last)
    return True


def _read(raw: bytes, scope: Scope) -> Content:
    if len(raw) > MAX_BYTES:
        raise Unreadable(f"The document is larger than the limit of {MAX_BYTES // 2**20} MB.")
    if raw[:1024].lstrip().startswith(b"%PDF-"):
        content = read_pdf(raw)
        return content if content.text else _opaque(raw)
    # Bytes that are not UTF-8 become escapes, so that a change among them is still seen.
    text = webencodings.decode(raw, "utf-8", errors="backslashreplace")[0].strip()
    if "\x00" in text[:1024]:
        return _opaque(raw)
    if len(raw) > MAX_TEXT_BYTES:
        raise Unreadable(f"The document is larger than the limit of {MAX_TEXT_BYTES // 2**20} MB for text.")
    if text.startswith("<") and (text.endswith(">") or PAGE_TAG.search(text, endpos=4096)):
        return read_html(raw, scope.selector)
    if scope.selector:
        raise Unreadable("A CSS selector needs a web page, and this is not one.")
    return _read_json(text, scope) if JSON_START.match(text) else read_text(text)


def _read_json(text: str, scope: Scope) -> Content:
    try:
        document = from_json(text)
    except ValueError as error:
        return replace(read_text(text), doubt=f"The JSON is not valid: {error}.")
    if scope.model and not data.trouble(document):
        for read in FEEDS.get(scope.kind, ()):
            if content := read(document, scope.model):
                return content
    return data.read_whole(document)


def _opaque(raw: bytes) -> Content:
    """A file whose text cannot be read says nothing but its bytes, so any change in them counts."""
    return Content(Form.BYTES, f"A file of {len(raw):,} bytes, with SHA-256 {hashlib.sha256(raw).hexdigest()}")
