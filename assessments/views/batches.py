"""The decisions that one source's change re-opened: a lead confirms them together, and a reviewer signs them."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone

from assessments.models import Assessment, State
from assessments.presenters.batches import MAX_BATCH_SIZE, batch_context
from assessments.services import batches, review
from assessments.services.validation import required_text
from boundary.ids import is_id
from fieldkit.errors import UserError
from fieldkit.wording import counted
from teams.access import require_role, team_view
from teams.credentials import confirm_identity
from teams.models import Member, Role
from watches.models import Source


@team_view()
def batch(request: HttpRequest, member: Member, pk: int) -> HttpResponse:
    source = get_object_or_404(Source, team=member.team_id, pk=pk)
    message = ""
    if request.method == "POST":
        try:
            if "sign" in request.POST:
                _sign(request, member, source)
            else:
                _confirm(request, member, source)
            return redirect("source-clear", pk)
        except UserError as error:
            message = str(error)
    context = batch_context(member, source, request.GET.get("page"), timezone.now())
    context |= {"error": message, "typed": request.POST.get("reason", "")}
    return render(request, "assessments/batch.html", context, status=400 if message else 200)


def _ticked(request: HttpRequest, source: Source) -> list[tuple[Assessment, str]]:
    """The ticked assessments with their etags. Each is posted as "<assessment id>:<etag>"."""
    seen = {
        pk: etag for pk, _, etag in (tick.partition(":") for tick in request.POST.getlist("ticked")[:MAX_BATCH_SIZE])
    }
    ids = [pk for pk in seen if is_id(pk)]
    assessments = Assessment.objects.filter(team=source.team_id, pk__in=ids).select_related("system").order_by("pk")
    if not assessments:
        raise UserError("Tick at least one decision.")
    return [(assessment, seen[str(assessment.pk)]) for assessment in assessments]


def _confirm(request: HttpRequest, member: Member, source: Source) -> None:
    require_role(member, Role.LEAD)
    reason = required_text(request.POST.get("reason", ""), "Say why the change does no harm.")
    done = 0
    for assessment, seen in _ticked(request, source):
        try:
            batches.confirm_and_submit(member, assessment.pk, source, reason, seen, timezone.now())
            done += 1
        except UserError as error:
            messages.error(request, f"{assessment.title} was not submitted. {error}")
    messages.success(request, f"Confirmed and submitted {counted(done, 'decision')}.")


def _sign(request: HttpRequest, member: Member, source: Source) -> None:
    require_role(member, Role.REVIEWER)
    ticked = _ticked(request, source)
    done = 0
    confirm_identity(request)
    for assessment, sha256 in ticked:
        try:
            accepted = request.POST.getlist(f"accept-{assessment.pk}")
            revision = review.approve(member, assessment.pk, sha256, accepted, timezone.now())
            if revision.state == State.DRAFT:
                raise UserError(revision.returned)
            done += 1
        except UserError as error:
            messages.error(request, f"{assessment.title} was not signed. {error}")
    messages.success(request, f"Made {counted(done, 'signature')}.")
