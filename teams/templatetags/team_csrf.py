from django import template
from django.utils.html import format_html_join

from teams.access import member_of
from teams.addresses import TEAM_PARAMETER

register = template.Library()


@register.simple_tag(takes_context=True)
def csrf_token(context: template.Context) -> str:
    """Replaces Django's tag, so that every form also posts its team. Another tab may have switched teams meanwhile."""
    fields = [("csrfmiddlewaretoken", context["csrf_token"])] if "csrf_token" in context else []
    request = getattr(context, "request", None)
    if request and (member := member_of(request)):
        fields.append((TEAM_PARAMETER, member.team_id))
    return format_html_join("", '<input type="hidden" name="{}" value="{}">', fields)
