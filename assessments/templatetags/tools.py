"""The parts of a tool table that every row repeats, which a template would draw too slowly for a long table."""

from collections.abc import Collection, Mapping
from functools import cache
from typing import Any

from django import template
from django.utils.html import format_html_join

from checklists.tools import EFFECTS, PRIVILEGES

register = template.Library()

SHORT_EFFECTS = {
    "reads_own": "own data",
    "reads_any": "anyone's data",
    "writes": "writes",
    "moves_money": "money",
    "deletes": "deletes",
    "contacts": "contacts",
    "runs_code": "code",
    "reaches_network": "network",
}
CHOICES: dict[str, Mapping[Any, str]] = {
    "class": {"auto": "Auto", "gated": "Gated", "forbidden": "Forbidden"},
    "privilege": PRIVILEGES,
}


@register.filter
def effect_boxes(ticked: Collection[str]) -> str:
    return _effect_boxes(frozenset(ticked))


@cache
def _effect_boxes(ticked: frozenset[str]) -> str:
    box = '<label title="It {}"><input type="checkbox" name="effects" value="{}"{}>{}</label>'
    each = ((words, key, " checked" * (key in ticked), SHORT_EFFECTS[key]) for key, words in EFFECTS.items())
    return format_html_join("", box, each)


@register.filter
@cache
def options_of(picked: str | None, kind: str) -> str:
    each = ((key, " selected" * (key == picked), words) for key, words in CHOICES[kind].items())
    return format_html_join("", '<option value="{}"{}>{}</option>', each)


@register.simple_tag
def effect_meanings() -> str:
    return format_html_join("", "<dt>{}</dt><dd>It {}</dd>", ((SHORT_EFFECTS[key], EFFECTS[key]) for key in EFFECTS))
