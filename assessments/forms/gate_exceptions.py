"""Asking for an exception to the gate."""

from django import forms

from assessments.forms.common import ReasonForm
from assessments.services import gate_exceptions


class ExceptionRequestForm(ReasonForm):
    hours = forms.IntegerField(min_value=1, max_value=gate_exceptions.MAX_HOURS, initial=24)
