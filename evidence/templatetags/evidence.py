from django import template
from django.conf import settings

from evidence import library, picker
from fieldkit.wording import dollars

register = template.Library()
register.filter("dollars", dollars)
register.simple_tag(library.too_large)


@register.simple_tag
def most_bytes() -> int:
    return settings.MAX_EVIDENCE_BYTES


@register.simple_tag
def pick_address(action: str, kind: str) -> str:
    return picker.picker_url(picker.Target(str(action), kind or ""))
