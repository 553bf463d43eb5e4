"""Choosing the source to pin."""

from django import forms


class PinForm(forms.Form):
    source = forms.IntegerField()
    tied = forms.TypedMultipleChoiceField(choices=[(n, n) for n in range(1, 11)], coerce=int, required=False)
