"""The server's side of the attach widget, `evidence/attach.html`."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import BinaryIO, cast

from django.contrib import messages
from django.core.signing import Signer
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse
from django.shortcuts import render
from django.urls import reverse

from evidence import library, pending_uploads
from evidence.models import Evidence, PendingUpload
from fieldkit.documents import BadFileError
from teams.http import wants_json
from teams.models import Member

PICKER_SALT = "evidence.picking"


@dataclass
class Received:
    evidence: list[Evidence] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def picker_url(action: str, kind: str) -> str:
    """The address of a list of evidence to reuse, of one `kind` or of any, which posts the choice to `action`."""
    # Signed, or a crafted link could aim the list's buttons, CSRF token and all, at any other form.
    return reverse("evidence-pick", query={"for": Signer(salt=PICKER_SALT).sign_object([action, kind])})


def receive(request: HttpRequest, member: Member, now: datetime, place: str = "", slot: str = "") -> Received:
    """Take the posted `files`, `url` (with `link_name`) and `reuse` ids. One that is refused does not stop the others.

    A file that is large, or seems to hold a key, is in neither list: it becomes a pending upload for `place`
    and `slot`. The caller checks the member's role first, and calls this outside any transaction.
    """
    received = Received()
    files = request.FILES.getlist("files")
    for file in files:
        upload = pending_uploads.receive_file(
            member, file.name or "", cast(BinaryIO, file), now, place, slot, listed=False
        )
        if upload.evidence:
            received.evidence.append(upload.evidence)
        elif upload.state == PendingUpload.State.REFUSED:
            received.errors.append(f"{upload.name}: {upload.refusal}")
    if url := request.POST.get("url"):
        try:
            received.evidence.append(library.add_link(member, url, request.POST.get("link_name", ""), now))
        except BadFileError as error:
            received.errors.append(str(error))
    for pk in request.POST.getlist("reuse"):
        try:
            received.evidence.append(Evidence.objects.get(team=member.team, pk=pk))
        except (Evidence.DoesNotExist, ValueError):
            received.errors.append("That evidence is not in your team's library.")
    if not (files or received.evidence or received.errors):
        received.errors.append("Choose a file, or give a link.")
    return received


def respond(request: HttpRequest, errors: list[str], next_url: str) -> HttpResponse:
    """JSON for upload.js. Without the script: a redirect, or a page that keeps a refused link's text."""
    if wants_json(request):
        return JsonResponse({"errors": errors, "next": next_url}, status=400 if errors else 200)
    if errors and request.POST.get("url"):
        return render(request, "evidence/retry.html", {"errors": errors, "next_url": next_url}, status=400)
    for error in errors:
        messages.error(request, error)
    return HttpResponseRedirect(next_url)
