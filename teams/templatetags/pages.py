from django import template
from django.template.defaulttags import querystring

register = template.Library()


@register.simple_tag(takes_context=True)
def page_query(context: template.Context, number: int, parameter: str) -> str:
    """The present query, at another page of one list."""
    return querystring(context, None, **{parameter or "page": number})
