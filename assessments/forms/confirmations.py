"""Confirming that stale requirements still hold."""

from django import forms

from assessments.forms.common import ReasonForm


class ConfirmationForm(ReasonForm):
    stale = forms.TypedMultipleChoiceField(label="Requirements", choices=[(n, n) for n in range(1, 11)], coerce=int)
    seen = forms.CharField()
