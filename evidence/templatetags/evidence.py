from django import template
from django.conf import settings

from evidence import library, widget
from fieldkit.wording import dollars

register = template.Library()
register.filter("dollars", dollars)
register.simple_tag(library.too_large)
register.simple_tag(widget.picker_url)


@register.simple_tag
def most_bytes() -> int:
    return settings.MAX_EVIDENCE_BYTES
