"""The page that adds a source, for any view that needs one."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from formats.content.extraction import FEEDS, MAX_BYTES
from teams.access import require
from teams.models import Member
from watches import sources
from watches.models import Kind, Source

FILE_HELP = f"HTML, Markdown, text, PDF or JSON, up to {MAX_BYTES // 2**20} MB."
ADVICE = {
    Kind.SNAPSHOT: "The vendor's model list, or its JSON for this one model. Self-hosted: the weights' revision.",
    Kind.PRICING: "A price feed (LiteLLM or OpenRouter style), a pricing page, or your internal rate card.",
    Kind.SYSTEM_CARD: "The vendor's system card or model card, as a page or a PDF.",
    Kind.OTHER: "Any document that a decision relies on, such as the vendor's terms or retention policy.",
}


class SourceForm(forms.Form):
    kind = forms.ChoiceField(choices=Kind.choices)
    model = forms.CharField(
        label="Model id",
        max_length=200,
        required=False,
        help_text="For a snapshot or pricing source: only this model's entry in a JSON feed is watched.",
    )
    url = forms.CharField(
        label="Address",
        max_length=2000,
        required=False,
        help_text="Fetched now, then watched for changes.",
        widget=forms.URLInput(attrs={"placeholder": "https://"}),
    )
    file = forms.FileField(label="Or a file", required=False, help_text=f"{FILE_HELP} A file is not watched.")
    name = forms.CharField(max_length=200, required=False, help_text="Optional. Taken from the address or the file.")

    def clean_url(self) -> str:
        url: str = self.cleaned_data["url"]
        try:
            urlsplit(url)
        except ValueError as error:
            raise forms.ValidationError(f"This is not a valid address: {error}.") from None
        return url

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if self.errors:
            return data
        if bool(data["url"]) == bool(data["file"]):
            self.add_error("url", "Give an address or a file, not both." if data["url"] else "Give this, or a file.")
        if "model" in self.fields and data.get("kind") in FEEDS and not data["model"]:
            self.add_error("model", "Say which model this source is about.")
        return data


def add_source_page(
    request: HttpRequest,
    member: Member,
    *,
    kind: str | None,
    model: str,
    back: str,
    then: Callable[[Source], HttpResponse],
) -> HttpResponse:
    """Show the form, and on success return `then(source)`. With no `kind`, the form asks for the kind and model."""
    require(member, *sources.EDITORS)
    form = SourceForm(request.POST, request.FILES) if request.method == "POST" else SourceForm()
    if kind:
        del form.fields["kind"], form.fields["model"]
    if form.is_valid():
        given: dict[str, Any] = {"kind": kind, "model": model, **form.cleaned_data}
        try:
            source = _add(member, **given)
        except sources.SourceRefused as error:
            form.add_error("url" if form.cleaned_data["url"] else "file", str(error))
        else:
            return then(source)
    context = {"form": form, "back": back, "model": model if kind in FEEDS else ""}
    if kind:
        context |= {"kind": Kind(kind), "advice": ADVICE[Kind(kind)]}
    return render(request, "watches/add.html", context)


def _add(member: Member, kind: str, model: str, name: str, url: str, file: Any) -> Source:
    if file:
        return sources.add_upload(member, kind, name or file.name[:200], file.name, file, model, timezone.now())
    address = urlsplit(url)
    name = name or f"{address.netloc}{address.path}".rstrip("/")[:200]
    return sources.add_address(member, kind, name, url, model, timezone.now())
