import re
from datetime import date, datetime, time
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import Q, QuerySet
from django.utils import timezone

from boundary.ids import is_id
from boundary.search import contains
from fieldkit import wording
from ledger.models import Entry

HASH = re.compile("[0-9a-fA-F]{6,64}")  # or the start of one


def _audit_date_field(label: str) -> forms.DateField:
    def validate_year(day: date) -> None:
        if not 2000 <= day.year <= 2999:
            raise forms.ValidationError("Give a date with a year from 2000 to 2999.")

    return forms.DateField(label=label, widget=forms.DateInput({"type": "date"}), validators=[validate_year])


class DayForm(forms.Form):
    on = _audit_date_field("Date, in UTC")


class RangeForm(forms.Form):
    first = _audit_date_field("From")
    last = _audit_date_field("To")

    def clean_last(self) -> date:
        last: date = self.cleaned_data["last"]
        if last > (today := timezone.now().date()):
            raise forms.ValidationError(f"That day has not come yet. In UTC, today is {wording.day(today)}.")
        return last

    def clean(self) -> None:
        if not self.errors and self.cleaned_data["first"] > self.cleaned_data["last"]:
            self.add_error("last", "This is before the first date.")


def _filter_date_field(label: str) -> forms.DateField:
    limits = [MinValueValidator(date(1970, 1, 1)), MaxValueValidator(date(9998, 12, 31))]
    return forms.DateField(label=label, required=False, validators=limits, widget=forms.DateInput({"type": "date"}))


class LedgerFilterForm(forms.Form):
    q = forms.CharField(
        label="Search",
        required=False,
        max_length=200,
        widget=forms.SearchInput({"placeholder": "Words, a system, a person, a hash or an entry's number"}),
    )
    action = forms.ChoiceField()  # its choices are the team's own
    since = _filter_date_field("From")
    until = _filter_date_field("To")

    def __init__(self, data: Any, actions: list[str]) -> None:
        super().__init__(data)
        choices = [("", "Any"), *((action, action_label(action)) for action in actions)]
        self.fields["action"] = forms.ChoiceField(required=False, choices=choices)

    def filter_entries(self, entries: QuerySet[Entry]) -> QuerySet[Entry]:
        wanted = self.cleaned_data
        for word in wanted["q"].split():
            entries = entries.filter(_mentioning(word))
        if wanted["action"]:
            entries = entries.filter(action=wanted["action"])
        if wanted["since"]:
            entries = entries.filter(at__gte=timezone.make_aware(datetime.combine(wanted["since"], time.min)))
        if wanted["until"]:
            entries = entries.filter(at__lte=timezone.make_aware(datetime.combine(wanted["until"], time.max)))
        return entries


def _mentioning(word: str) -> Q:
    match = contains("summary", word) | contains("actor", word) | contains("data__title", word) | Q(subject=word)
    if is_id(word):
        match |= Q(sequence=word)
    if HASH.fullmatch(word):
        match |= Q(hash__startswith=word.lower()) | Q(data__icontains=word)
    return match


def action_label(action: str) -> str:
    return action.replace(".", " ").replace("_", " ").capitalize()
