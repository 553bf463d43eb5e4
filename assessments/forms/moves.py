"""Choosing the model that systems move to."""

from typing import Any

from django import forms


class MoveForm(forms.Form):
    to = forms.CharField(label="The new model's id", max_length=200, help_text="Exactly as your agents will call it.")

    def __init__(self, data: Any, old: str) -> None:
        super().__init__(data)
        self.old = old

    def clean_to(self) -> str:
        model: str = self.cleaned_data["to"]
        if model.casefold() == self.old.casefold():
            raise forms.ValidationError("That is the model that they are on. Name another.")
        return model
