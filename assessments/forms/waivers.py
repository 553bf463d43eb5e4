"""Waiving a gap."""

from django import forms

from assessments.forms.common import DateInput, ReasonForm


class WaiverForm(ReasonForm):
    expires = forms.DateField(label="Last day", widget=DateInput, help_text="The decision re-opens after it.")
