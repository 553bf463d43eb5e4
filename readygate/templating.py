"""Django's template backend, with one addition: no page holds a character that hides or reorders its text."""

from typing import Any

from django.http import HttpRequest
from django.template.backends import django
from django.utils.safestring import SafeString

from boundary import invisible


class PageTemplate(django.Template):
    def render(self, context: Any = None, request: HttpRequest | None = None) -> SafeString:
        return SafeString(invisible.in_page(super().render(context, request)))


class Templates(django.DjangoTemplates):
    def get_template(self, template_name: str) -> Any:
        template = super().get_template(template_name)
        is_page = template_name.endswith(".html") and not template_name.startswith("records/pdf/")
        return PageTemplate(template.template, self) if is_page else template
