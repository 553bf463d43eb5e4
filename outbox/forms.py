from django import forms

from outbox.models import ChannelKind


class ChannelForm(forms.Form):
    kind = forms.ChoiceField(choices=ChannelKind.choices, widget=forms.RadioSelect, initial=ChannelKind.SLACK)
    name = forms.CharField(max_length=120, help_text="For this list, such as #model-reviews.")
    address = forms.CharField(
        max_length=2000,
        help_text="Slack's incoming webhook, a Teams workflow's address, or your own endpoint. Only its host is ever "
        "shown again.",
        widget=forms.TextInput({"autocomplete": "off", "spellcheck": "false", "inputmode": "url"}),
    )
