"""Renaming a source."""

from django import forms


class SourceNameForm(forms.Form):
    name = forms.CharField(max_length=200)
