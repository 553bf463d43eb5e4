"""Forms that act on many ticked assessments. Each tick names the state that it showed, and is refused on its own."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from assessments.models import Assessment, Revision, State
from assessments.presenters.batches import MAX_BATCH_SIZE
from boundary.ids import is_id
from fieldkit.errors import UserError
from fieldkit.wording import counted
from teams.access import require_role
from teams.credentials import confirm_identity
from teams.models import Member, Role

TEXT_FIELDS = ("reason", "rationale", "answer-")  # shown again after a refusal, even if their form is gone

Ticked = list[tuple[Assessment, str]]


def respond(
    request: HttpRequest, act: Callable[[], list[str]], template: str, context: Callable[[], dict[str, Any]]
) -> HttpResponse:
    """On a POST, call `act`, which returns its refusals. With any, the page is drawn again with what was entered."""
    error, refusals = "", []
    if request.method == "POST":
        try:
            refusals = act()
        except UserError as refusal:
            error = str(refusal)
        if not (error or refusals):
            query = request.GET.copy()
            query.setlist("unticked", _left_unticked(request))
            return redirect(f"{request.path}?{query.urlencode()}" if query.urlencode() else request.path)
    shown = context() | {"error": error, "refusals": refusals, "typed": request.POST}
    shown["entered"] = [text for name, text in request.POST.items() if text and name.startswith(TEXT_FIELDS)]
    return render(request, template, shown, status=400 if error or refusals else 200)


def _left_unticked(request: HttpRequest) -> list[str]:
    """The ids of the assessments that the person has been offered, and has not ticked."""
    offered, ticks = (
        {tick.partition(":")[0] for tick in request.POST.getlist(name)[:MAX_BATCH_SIZE]}
        for name in ("listed", "ticked")
    )
    return sorted((offered | set(request.GET.getlist("unticked"))) - ticks)


def choices(request: HttpRequest, tick: str, working: Revision | None) -> tuple[bool, list[str]]:
    """Whether a row is ticked, and which of its waivers are. After a refusal, only what the person ticked is."""
    pk = tick.partition(":")[0]
    if "listed" in request.POST or "ticked" in request.POST:
        is_as_shown = tick in [*request.POST.getlist("listed"), *request.POST.getlist("ticked")]
        return tick in request.POST.getlist("ticked"), request.POST.getlist(f"accept-{pk}") if is_as_shown else []
    came_back = working and working.state == State.DRAFT and working.returned
    return not (came_back or pk in request.GET.getlist("unticked")), []


def ticked(request: HttpRequest, member: Member) -> Ticked:
    """The ticked assessments with their etags. Each is posted as "<assessment id>:<etag>"."""
    seen = {
        pk: etag for pk, _, etag in (tick.partition(":") for tick in request.POST.getlist("ticked")[:MAX_BATCH_SIZE])
    }
    ids = [pk for pk in seen if is_id(pk) and pk == str(int(pk))]
    assessments = Assessment.objects.filter(team=member.team_id, pk__in=ids).select_related("system").order_by("pk")
    if not assessments:
        raise UserError("Tick at least one decision.")
    return [(assessment, seen[str(assessment.pk)]) for assessment in assessments]


def for_each(
    request: HttpRequest, rows: Ticked, act: Callable[[Assessment, str], object], verb: str, done: str, noun: str
) -> list[str]:
    """Act on each row, and say "<done> 3 <noun>s". Returns why each of the others "was not <verb>"."""
    refusals = []
    for assessment, seen in rows:
        try:
            act(assessment, seen)
        except UserError as error:
            refusals.append(f"{assessment.title} was not {verb}. {error}")
    if count := len(rows) - len(refusals):
        messages.success(request, f"{done} {counted(count, noun)}.")
    return refusals


def sign_each(request: HttpRequest, member: Member, approve: Callable[[Assessment, str], Revision]) -> list[str]:
    """Ask for the reviewer's password once, and sign each ticked submission."""

    def sign(assessment: Assessment, sha256: str) -> None:
        revision = approve(assessment, sha256)
        if revision.state == State.DRAFT:
            raise UserError(revision.returned)

    require_role(member, Role.REVIEWER)
    rows = ticked(request, member)
    confirm_identity(request)
    return for_each(request, rows, sign, "signed", "Made", "signature")
