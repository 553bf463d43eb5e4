"""Listing an outside claim."""

from django import forms


class ClaimForm(forms.Form):
    kind = forms.ChoiceField(
        label="It is", choices={"score": "A score", "injection": "An injection rate", "risk": "A risk rating"}
    )
    text = forms.CharField(label="The claim", max_length=500, help_text="For example: 8.5% of injections succeed.")
    measured_by = forms.ChoiceField(
        label="Who measured it?",
        choices={"vendor": "The vendor", "third_party": "A third party"},
        widget=forms.RadioSelect,
    )
    measured_on = forms.CharField(label="On what?", max_length=500, help_text="The benchmark, data or setting.")
