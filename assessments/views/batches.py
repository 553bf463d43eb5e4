"""The decisions that one source's change re-opened: a lead confirms them together, and a reviewer signs them."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone

from assessments.models import Assessment, State
from assessments.presenters.batches import MAX_BATCH_SIZE, BatchRow, batch_context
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
    message, refusals = "", []
    if request.method == "POST":
        try:
            refusals = (_sign if "sign" in request.POST else _confirm)(request, member, source)
        except UserError as error:
            message = str(error)
        if not (message or refusals):
            return redirect(reverse("source-clear", args=[pk], query={"unticked": _left_unticked(request)}))
    context = batch_context(member, source, request.GET.get("page"), timezone.now())
    for state in (State.DRAFT, State.IN_REVIEW):
        context[state]["rows"] = [(row, *_choices(request, row)) for row in context[state]["rows"]]
    context |= {"error": message, "refusals": refusals, "typed": request.POST.get("reason", "")}
    return render(request, "assessments/batch.html", context, status=400 if message or refusals else 200)


def _left_unticked(request: HttpRequest) -> list[str]:
    """The ids of the assessments that the form listed, and that the person did not tick."""
    left = set(request.POST.getlist("listed")[:MAX_BATCH_SIZE]) - set(request.POST.getlist("ticked"))
    return sorted(tick.partition(":")[0] for tick in left)


def _choices(request: HttpRequest, row: BatchRow) -> tuple[bool, list[str]]:
    """Whether the row is ticked, and which of its waivers are. After a refusal, only what the person ticked is."""
    pk, working = row.assessment.pk, row.assessment.working
    assert working
    if request.method == "POST":
        is_as_shown = row.tick in [*request.POST.getlist("listed"), *request.POST.getlist("ticked")]
        return row.tick in request.POST.getlist("ticked"), request.POST.getlist(f"accept-{pk}") if is_as_shown else []
    came_back = working.state == State.DRAFT and working.returned
    return not (came_back or str(pk) in request.GET.getlist("unticked")), []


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


def _confirm(request: HttpRequest, member: Member, source: Source) -> list[str]:
    """Returns why each of those that were not submitted was not."""
    require_role(member, Role.LEAD)
    reason = required_text(request.POST.get("reason", ""), "Say why the change does no harm.")
    ticked, refusals = _ticked(request, source), []
    for assessment, seen in ticked:
        try:
            batches.confirm_and_submit(member, assessment.pk, source, reason, seen, timezone.now())
        except UserError as error:
            refusals.append(f"{assessment.title} was not submitted. {error}")
    if done := len(ticked) - len(refusals):
        messages.success(request, f"Confirmed and submitted {counted(done, 'decision')}.")
    return refusals


def _sign(request: HttpRequest, member: Member, source: Source) -> list[str]:
    """Returns why each of those that were not signed was not."""
    require_role(member, Role.REVIEWER)
    ticked, refusals = _ticked(request, source), []
    confirm_identity(request)
    for assessment, sha256 in ticked:
        try:
            accepted = request.POST.getlist(f"accept-{assessment.pk}")
            revision = review.approve(member, assessment.pk, sha256, accepted, timezone.now())
            if revision.state == State.DRAFT:
                raise UserError(revision.returned)
        except UserError as error:
            refusals.append(f"{assessment.title} was not signed. {error}")
    if done := len(ticked) - len(refusals):
        messages.success(request, f"Made {counted(done, 'signature')}.")
    return refusals
