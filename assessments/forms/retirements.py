"""The form for a retirement date that no source gives."""

from django import forms

from assessments.forms.common import DateInput
from assessments.services.retirements import MAX_NOTE


class RetirementForm(forms.Form):
    on = forms.DateField(label="Retirement date", widget=DateInput)
    note = forms.CharField(
        label="Where it comes from", max_length=MAX_NOTE, help_text="Such as “the vendor's mail of 3 March”."
    )
    seen = forms.CharField(required=False, widget=forms.HiddenInput)
