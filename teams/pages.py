"""What every template is given."""

from functools import partial

from django import template
from django.conf import settings
from django.http import HttpRequest
from django.template.base import Parser, Token
from django.template.defaulttags import CsrfTokenNode
from django.utils.html import format_html

from teams import two_step
from teams.access import TEAM_PARAMETER, member_of
from teams.credentials import demo_password

register = template.Library()


def context(request: HttpRequest) -> dict[str, object]:
    member = member_of(request)
    return {
        "member": member,
        "unread": member.unread if member else 0,
        "has_two_step": partial(two_step.is_on, member.user) if member else False,
        "provider": settings.OIDC_NAME if settings.OIDC_ISSUER else "",
        "passwords": settings.PASSWORDS,
        "demo": settings.DEMO,
        "demo_password": demo_password if settings.DEMO else None,
    }


class FormStamp(CsrfTokenNode):
    def render(self, context: template.Context) -> str:
        token, request = super().render(context), getattr(context, "request", None)
        if member := request and member_of(request):
            return format_html('{}<input type="hidden" name="{}" value="{}">', token, TEAM_PARAMETER, member.team_id)
        return token


@register.tag
def csrf_token(parser: Parser, token: Token) -> FormStamp:
    """Django's tag, which no form can do without, made to name the form's team too."""
    return FormStamp()
