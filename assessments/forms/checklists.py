"""Changing the team's checklist: its thresholds, or the whole file."""

from contextlib import suppress
from decimal import Decimal
from typing import Any

from django import forms

from checklists import custom
from checklists.checklist import Policy, default
from fieldkit.wording import figure


class ThresholdForm(forms.Form):
    def __init__(self, data: Any, initial: Policy) -> None:
        super().__init__(data, initial=dict(initial))
        for name, field in Policy.model_fields.items():
            options: dict[str, Any] = {
                "label": field.title,
                "min_value": field.metadata[0].ge,
                "max_value": field.metadata[1].le,
                "help_text": f"Default: {getattr(default().policy, name)}",
            }
            if field.annotation is Decimal:
                self.fields[name] = forms.DecimalField(max_digits=28, **options)
            else:
                self.fields[name] = forms.IntegerField(**options)

    def catch_up(self, shown: Policy) -> list[str]:
        """Take in the thresholds that have changed since the page showed these, and return a sentence on each.

        Where this admin changed the same one, their number stays in the form.
        """
        self.data = data = dict(self.data.items())
        sentences = []
        for name, before in shown:
            if (present := self.initial[name]) != before:
                field = self.fields[name]
                sentences.append(f"{field.label}: now {figure(Decimal(present))}, and was {figure(Decimal(before))}.")
                with suppress(forms.ValidationError):
                    if field.to_python(data.get(name)) == before:
                        data[name] = present
        return sentences


class ChecklistUploadForm(forms.Form):
    file = forms.FileField(label="Checklist file (YAML)")

    def clean_file(self) -> str:
        upload = self.cleaned_data["file"]
        if upload.size > custom.MAX_BYTES:
            raise forms.ValidationError(f"A checklist can be {custom.MAX_BYTES // 1000} kB at most.")
        try:
            return str(upload.read().decode("utf-8-sig"))
        except UnicodeDecodeError:
            raise forms.ValidationError("Save the file as UTF-8, and upload it again.") from None
