"""The pages that add sources, for any view to call. Each leads to a preview, then calls `then` with the sources."""

from typing import Any
from urllib.parse import urlsplit

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from teams.access import require_role
from teams.models import Member
from watches import keys, previews, sources
from watches.extract.extraction import NeedsJavaScriptError, UnreadableError
from watches.extract.extractors import MODEL_KINDS
from watches.forms import SourceForm, VendorForm
from watches.models import ApiKey, KeyStyle, Kind, Preview
from watches.vendors import VENDORS, Suggestion, suggest
from watches.views.previews import OnAdded, preview_page, redirect_to_preview

TYPED_SESSION_KEY = "typed-source"
ADVICE = {
    Kind.SNAPSHOT: "The vendor's model list, or its JSON for this one model. Self-hosted: the weights' revision.",
    Kind.PRICING: "A price feed (such as LiteLLM's or OpenRouter's), a pricing page, or your internal rate card.",
    Kind.SYSTEM_CARD: "The vendor's system card or model card, as a page or a PDF.",
    Kind.OTHER: "Any document that a decision relies on, such as the vendor's terms or retention policy.",
}


def add_source_page(
    request: HttpRequest, member: Member, *, kind: str | None, model: str, back: str, then: OnAdded
) -> HttpResponse:
    """One source, from an address or a file. With no `kind`, the form asks for the kind and model."""
    require_role(member, *sources.EDITORS)
    if "preview" in request.GET:
        return preview_page(request, member, pinning=bool(kind), back=back, then=then)
    form = (
        SourceForm(request.POST.copy(), request.FILES)
        if request.method == "POST"
        else SourceForm(initial=_typed(request))
    )
    if kind:
        del form.fields["kind"], form.fields["model"]
    context = {"form": form, "back": back, "model": model if kind in MODEL_KINDS else ""}
    if form.is_valid():
        given: dict[str, Any] = {"kind": kind, "model": model, **form.cleaned_data}
        _remember_typed(request, form.cleaned_data)
        try:
            return redirect_to_preview(request, [_preview(member, **given)])
        except UnreadableError as error:
            form.add_error("url" if given["url"] else "file", str(error))
            if isinstance(error, NeedsJavaScriptError) and given["url"]:
                form.data["url"] = ""  # type: ignore[index]  # the only way on is to upload a file
                context["scripted_url"] = given["url"]
    if kind:
        context |= {"kind": Kind(kind), "advice": ADVICE[Kind(kind)]}
    return render(request, "watches/add.html", context)


def vendor_page(request: HttpRequest, member: Member, *, model: str, back: str, then: OnAdded) -> HttpResponse:
    """A model's snapshot, pricing and system card at once, from the name of its vendor."""
    require_role(member, *sources.EDITORS)
    if "preview" in request.GET:
        return preview_page(request, member, pinning=True, back=back, then=then)
    form = VendorForm(request.POST) if request.method == "POST" else VendorForm(initial=_typed(request))
    if form.is_valid():
        given = form.cleaned_data
        vendor = VENDORS[given["vendor"]]
        base = vendor.base_from(given["base"])
        _remember_typed(request, given)
        key = _key(member, base, vendor.key_style, given["api_key"])
        if key or not vendor.needs_key or not vendor.is_own(base):
            own = {Kind.PRICING.value: given["pricing"], Kind.SYSTEM_CARD.value: given["card"]}
            # A saved key is never sent to a typed address, or a member could use it to read the rest of the API.
            has_key = bool(given["api_key"])
            typed = {kind: Suggestion((url,), takes_key=has_key, is_typed=True) for kind, url in own.items() if url}
            server = vendor.label if base == vendor.base else urlsplit(base).netloc
            suggestions = suggest(vendor, base, model) | typed
            return redirect_to_preview(
                request, previews.of_suggestions(member, server, suggestions, model, key, timezone.now())
            )
        form.add_error("api_key", f"{vendor.label} lists its models only to a caller with a key.")
    saved = member.team.api_keys.order_by("address").values_list("address", flat=True)
    return render(request, "watches/vendor.html", {"form": form, "back": back, "model": model, "saved": saved})


def _remember_typed(request: HttpRequest, given: dict[str, Any]) -> None:
    """Keep what was typed for "Start again", but never the key."""
    fields = {name: value for name, value in given.items() if name not in ("api_key", "file")}
    request.session[TYPED_SESSION_KEY] = {"path": request.path, "fields": fields, "had_key": bool(given["api_key"])}


def _typed(request: HttpRequest) -> dict[str, str]:
    typed = request.session.get(TYPED_SESSION_KEY, {})
    if "again" not in request.GET or typed.get("path") != request.path:
        return {}
    if typed["had_key"]:
        messages.info(request, "Enter the API key again: it is never shown.")
    return dict(typed["fields"])


def _key(member: Member, address: str, style: str, secret: str) -> ApiKey | None:
    return keys.new_key(member, address, style, secret, timezone.now()) if secret else keys.saved_key(member, address)


def _preview(
    member: Member, kind: str, model: str, name: str, url: str, file: Any, api_key: str, key_style: str
) -> Preview:
    if file:
        return previews.of_upload(member, kind, name, file.name, file, model, timezone.now())
    key = _key(member, url, key_style or KeyStyle.BEARER, api_key)
    return previews.of_address(member, kind, name, url, model, key, timezone.now())
