"""Starting an assessment."""

from django import forms
from django.core.validators import RegexValidator


class StartForm(forms.Form):
    system = forms.CharField(
        max_length=120,
        help_text="The agent or product that will use the model. Name one that you have assessed before, "
        "and its answers, tools and evidence carry over.",
        widget=forms.TextInput({"list": "systems", "autocomplete": "off", "autofocus": True}),
    )
    model = forms.CharField(
        label="Model id",
        max_length=200,
        help_text="Exactly as the agent asks for it. A dated id is best.",
        validators=[RegexValidator(r"\s", "A model id has no spaces.", inverse_match=True)],
        widget=forms.TextInput({"class": "mono", "autocapitalize": "none", "spellcheck": "false"}),
    )
    description = forms.CharField(
        label="What does the system do? (optional)",
        max_length=2_000,
        required=False,
        widget=forms.Textarea({"rows": 2}),
    )
