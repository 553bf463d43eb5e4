"""The ledger, for any member of the team to read and check."""

import re
from datetime import date, datetime, time
from typing import Any

from django import forms
from django.contrib import messages
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.utils import timezone
from django.views.decorators.http import require_http_methods

from boundary.ids import is_id
from ledger import chain, queries
from ledger.models import Entry
from records.models import Damage, Inspection
from teams.access import team_view
from teams.models import Member

DAMAGE_SHOWN = 20
HASH = re.compile("[0-9a-fA-F]{6,64}")  # or the start of one
ABOUT_A_REVISION = ("revision.submitted", "revision.signed", "decision.", "record.")
SUBJECT_PAGES = {"assessment": "/assessments/{}/", "source": "/sources/{}/", "evidence": "/evidence/{}/"}


def _day_field(label: str) -> forms.DateField:
    limits = [MinValueValidator(date(1970, 1, 1)), MaxValueValidator(date(9998, 12, 31))]
    return forms.DateField(label=label, required=False, validators=limits, widget=forms.DateInput({"type": "date"}))


class Filters(forms.Form):
    q = forms.CharField(
        label="Search",
        required=False,
        max_length=200,
        widget=forms.SearchInput({"placeholder": "Words, a system, a person, a hash or an entry's number"}),
    )
    action = forms.ChoiceField()  # its choices are the team's own
    since = _day_field("From")
    until = _day_field("To")
    before = forms.IntegerField(required=False, widget=forms.HiddenInput)
    after = forms.IntegerField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: Any, actions: list[str]) -> None:
        super().__init__(data)
        choices = [("", "Any"), *((action, _in_words(action)) for action in actions)]
        self.fields["action"] = forms.ChoiceField(required=False, choices=choices)

    def narrow(self, entries: QuerySet[Entry]) -> QuerySet[Entry]:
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
    found = Q(summary__icontains=word) | Q(actor__icontains=word) | Q(data__title__icontains=word) | Q(subject=word)
    if is_id(word):
        found |= Q(sequence=word)
    if HASH.fullmatch(word):
        found |= Q(hash__startswith=word.lower()) | Q(data__icontains=word)
    return found


def _in_words(action: str) -> str:
    return action.replace(".", " ").replace("_", " ").capitalize()


def _row(entry: Entry) -> dict[str, object]:
    kind, _, number = entry.subject.partition(":")
    link = SUBJECT_PAGES.get(kind, "").format(number)
    if entry.action.startswith(ABOUT_A_REVISION) and "revision" in entry.data:
        link += f"revisions/{entry.data['revision']}/"
    return {"entry": entry, "action": _in_words(entry.action), "link": link}


def _check(request: HttpRequest, member: Member) -> HttpResponse:
    verdict = chain.verify(member.team_id)
    counted = f"{verdict.entries:,} {pluralize(verdict.entries, 'entry,entries')}"
    if verdict.intact:
        messages.success(request, f"The chain is intact: {counted} checked, ending in {verdict.hash}.")
    else:
        messages.error(request, f"The chain is broken. {verdict.fault} Tell whoever runs this server.")
    return redirect(request.get_full_path())


def _daily_check(team_id: int) -> dict[str, object]:
    damage = Damage.objects.filter(team=team_id).order_by("pk")
    shown = list(damage[:DAMAGE_SHOWN])
    return {
        "checked_at": Inspection.objects.values_list("finished_at", flat=True).first(),
        "damage": shown,
        "more_damage": damage.count() - len(shown) if len(shown) == DAMAGE_SHOWN else 0,
    }


@require_http_methods(["GET", "HEAD", "POST"])
@team_view()
def ledger(request: HttpRequest, member: Member) -> HttpResponse:
    if request.method == "POST":
        return _check(request, member)
    form = Filters(request.GET, queries.actions(member.team_id))
    context: dict[str, object] = {"form": form, **_daily_check(member.team_id)}
    if form.is_valid():
        entries = form.narrow(Entry.objects.filter(team_id=member.team_id))
        page = queries.page(entries, form.cleaned_data["before"], form.cleaned_data["after"])
        context |= {"page": page, "rows": [_row(entry) for entry in page.entries]}
    return render(request, "records/ledger.html", context)
