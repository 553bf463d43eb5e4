"""The form that sets up tools, and the controls that every row of a table repeats, which are slow as template loops."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from django import template
from django.template.loader import render_to_string
from django.utils.html import format_html_join

from assessments.forms.tools import CLASSES
from assessments.presenters.revision import RevisionPresenter
from assessments.presenters.tool_setup import ToolSetup
from checklists.tools import EFFECTS, PRIVILEGES
from fieldkit.wording import listed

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


@register.simple_tag(takes_context=True)
def tool_setup(context: template.RequestContext, presenter: RevisionPresenter, requirement: int = 2) -> str:
    """The form that sets up a draft's tools, which is empty if it has nothing to ask. Only for a lead's pages."""
    values = {
        "fields": ToolSetup(presenter).fields_for(requirement),
        "assessment_id": presenter.revision.assessment_id,
        "back": context.request.path,
    }
    return render_to_string("assessments/requirements/tool_setup.html", values, context.request)


@register.filter
def some_names(names: Sequence[str]) -> str:
    return listed(names, 8)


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
