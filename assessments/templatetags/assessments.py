"""Small pieces that the assessment pages repeat."""

import shlex
from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal
from functools import lru_cache

from django import template
from django.utils import timezone
from django.utils.html import format_html, format_html_join

from fieldkit import wording

register = template.Library()
register.filter("day", wording.day)
register.filter("counted", wording.counted)
register.filter("dollars", wording.dollars)
register.filter("shell_word", shlex.quote)

SQUARES = {"m": "met", "w": "waived", "g": "with gaps", "t": "to do"}


@register.filter
@lru_cache(maxsize=1024)
def squares(letters: str) -> str:
    """The ten requirements at a glance."""
    counts = [f"{letters.count(letter)} {words}" for letter, words in SQUARES.items() if letter in letters]
    boxes = format_html_join("", '<i class="{}"></i>', ((letter,) for letter in letters))
    return format_html(
        '<span class="squares" role="img" aria-label="{0}" title="{0}">{1}</span>', ", ".join(counts), boxes
    )


@register.filter
def ago(when: datetime) -> str:
    minutes = int((timezone.now() - when).total_seconds()) // 60
    if minutes < 1:
        return "just now"
    if minutes < 120:
        return f"{minutes} min ago"
    return f"{minutes // 60} hours ago" if minutes < 48 * 60 else f"{minutes // (24 * 60)} days ago"


@register.filter
def number(value: Decimal | int | None) -> str:
    """For a form field: nothing for None, and never an exponent."""
    return "" if value is None else f"{Decimal(value):f}"


@register.filter
def lookup(mapping: Mapping[str, object], key: str) -> object:
    return mapping.get(key)


@register.filter
def with_code(text: str) -> str:
    """Text in which what stands between backticks is code."""
    pieces = f"{text}``".split("`")
    return format_html_join("", "{}<code>{}</code>", zip(pieces[::2], pieces[1::2], strict=False))
