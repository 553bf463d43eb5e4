"""Saying which run in a file counts, and when it ran."""

from django import forms

from assessments.forms.common import DateInput


class RunDetailsForm(forms.Form):
    chosen = forms.IntegerField(label="Run", required=False)
    ran_on = forms.DateField(label="Date", required=False, widget=DateInput)
