"""Taking a small form's input where there is no page of its own to show errors on."""

from typing import Any

from django import forms

from fieldkit.errors import UserError


def valid(form: forms.Form) -> dict[str, Any]:
    if not form.is_valid():
        named = [f"{form[name].label}: {error}" for name in form.fields for error in form.errors.get(name, [])]
        raise UserError(" ".join([*map(str, form.non_field_errors()), *named]))
    return form.cleaned_data


class DateInput(forms.DateInput):
    input_type = "date"


class ReasonForm(forms.Form):
    reason = forms.CharField(max_length=4_000, widget=forms.Textarea({"rows": 3}))
