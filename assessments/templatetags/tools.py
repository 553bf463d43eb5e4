"""Form controls that every row of a tool table repeats. As template loops they make a long table slow."""

from collections.abc import Collection, Mapping
from typing import Any

from django import template
from django.utils.html import format_html_join

from assessments.forms.tools import CLASSES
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
    "class": CLASSES,
    "privilege": PRIVILEGES,
}


@register.filter
def effect_boxes(ticked: Collection[str]) -> str:
    box = '<label title="It {}"><input type="checkbox" name="effects" value="{}"{}>{}</label>'
    values = ((words, key, " checked" if key in ticked else "", SHORT_EFFECTS[key]) for key, words in EFFECTS.items())
    return format_html_join("", box, values)


@register.filter
def options_of(picked: str | None, kind: str) -> str:
    values = ((key, " selected" if key == picked else "", words) for key, words in CHOICES[kind].items())
    return format_html_join("", '<option value="{}"{}>{}</option>', values)


@register.simple_tag
def effect_meanings() -> str:
    return format_html_join("", "<dt>{}</dt><dd>It {}</dd>", ((SHORT_EFFECTS[key], EFFECTS[key]) for key in EFFECTS))
