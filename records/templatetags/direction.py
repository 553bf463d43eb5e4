from unicodedata import bidirectional

from django import template
from django.utils.html import format_html_join

register = template.Library()


@register.filter
def directed(text: str) -> str:
    """Give each paragraph the text direction of its first letter. WeasyPrint has no `dir="auto"`."""
    paragraphs = [(_direction(line), line) for line in text.splitlines()]
    if all(direction == "ltr" for direction, _ in paragraphs):
        return text
    return format_html_join("", '<span class="{}">{}</span>', paragraphs)


def _direction(line: str) -> str:
    strong = (kind for kind in map(bidirectional, line) if kind in ("L", "R", "AL"))
    return "ltr" if next(strong, "L") == "L" else "rtl"
