"""What several forms share."""

from typing import Any

from django import forms

from fieldkit.errors import UserError


def cleaned_data_of(form: forms.Form) -> dict[str, Any]:
    """For a form with no page of its own to show errors on: raises them all as one `UserError`."""
    if not form.is_valid():
        field_errors = [f"{form[name].label}: {error}" for name in form.fields for error in form.errors.get(name, [])]
        raise UserError(" ".join([*map(str, form.non_field_errors()), *field_errors]))
    return form.cleaned_data


class DateInput(forms.DateInput):
    input_type = "date"


class ReasonForm(forms.Form):
    reason = forms.CharField(max_length=4_000, widget=forms.Textarea({"rows": 3}))
