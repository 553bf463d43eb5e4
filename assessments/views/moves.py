"""Moving the systems on one model to another: starting the drafts, setting them up, submitting and signing."""

from collections.abc import Sequence
from typing import Any, BinaryIO, cast

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone

from assessments.forms.answers import OpenQuestionsForm
from assessments.forms.moves import MoveForm
from assessments.models import Assessment, Revision, State
from assessments.presenters.moves import choice_context, move_context
from assessments.presenters.pins import FROM_VENDOR, MAX_SOURCES_OFFERED, likely_vendor
from assessments.services import move_files, move_setup, moves, revisions
from assessments.services.earlier_answers import Suggestion
from assessments.services.moves import Move
from assessments.services.validation import required_text
from assessments.views import ticks
from boundary.ids import is_id
from checklists.content import SOURCE_LABELS
from evidence import pending_uploads, widget
from fieldkit.errors import UserError
from fieldkit.wording import counted
from teams.access import require_role, team_view
from teams.models import Member, Role
from watches.models import Source
from watches.views.add_source import add_source_page, vendor_page


@team_view()
def move_systems(request: HttpRequest, member: Member) -> HttpResponse:
    old = request.GET.get("from", "").strip()
    form = MoveForm(request.GET if "to" in request.GET else None, old=old)
    if request.method == "POST":
        require_role(member, Role.REVIEWER if "sign" in request.POST else Role.LEAD)
    if not form.is_valid():
        context = choice_context(Move(member.team_id, old, "")) | {"form": form}
        return render(request, "assessments/move_to.html", context, status=400 if form.errors else 200)
    move = Move(member.team_id, old, form.cleaned_data["to"])
    if request.method == "POST" and "drop" in request.POST:
        return _drop(request, member, move)

    def act() -> list[str]:
        action = next((action for name, action in ACTIONS.items() if name in request.POST), None)
        if action is None:
            raise UserError("That form is out of date.")
        return action(request, member, move)

    return ticks.respond(request, act, "assessments/move.html", lambda: _context(request, member, move))


def _context(request: HttpRequest, member: Member, move: Move) -> dict[str, Any]:
    now = timezone.now()
    context = move_context(member, move, request.GET.get("page"), now)
    for stage in ("unstarted", State.DRAFT, State.IN_REVIEW, "signed"):
        rows = context[stage]["rows"]
        context[stage]["rows"] = [(row, ticks.choices(request, row.tick, row.working)[0]) for row in rows]
    if not member.is_lead:
        return context
    if drafts := move.drafts():
        shared = move_setup.shared_questions(drafts, now)
        data = request.POST if "answer" in request.POST else None
        context |= _sources_context(request, move, drafts) | {
            "shared": shared,
            "answers": _answers_form(data, drafts, shared),
        }
        context["answers_open"] = data or any(one.is_open for one in shared)
    context["takes_files"] = any(context[stage]["rows"] for stage in (State.DRAFT, State.IN_REVIEW))
    waiting = list(move_files.pending(member, move))
    context["arrivals"] = [upload for upload in waiting if upload.evidence_id is None]
    if len(waiting) > len(context["arrivals"]):
        candidates = move_files.load_candidates(move, now)
        context["challengers"] = [(str(one.challenger.pk), one.system.name) for one in candidates if one.challenger]
        context["matches"] = [
            (match, request.POST.get(f"system-{match.upload.pk}", str(match.challenger.pk if match.challenger else "")))
            for match in move_files.match_files(member, move, candidates)
        ]
    return context


def _sources_context(request: HttpRequest, move: Move, drafts: Sequence[Revision]) -> dict[str, Any]:
    def url(kind: str) -> str:
        seen = move_setup.pins_etag(drafts, *_kinds(kind))
        return reverse("move-source", args=[move.key, kind, *filter(None, [seen])])

    fitting = Source.objects.filter(team=move.team_id, retired=False, model__in=["", move.new]).order_by("-pk")
    kinds = [
        {
            "kind": kind,
            "label": label,
            "url": url(kind),
            "chosen": request.POST.get(kind, ""),
            "seen": move_setup.pins_etag(drafts, kind),
            "offered": fitting.filter(kind=kind)[:MAX_SOURCES_OFFERED],
        }
        for kind, label in SOURCE_LABELS.items()
    ]
    unpinned = any(SOURCE_LABELS.keys() - draft.content.pins.keys() for draft in drafts)
    return {"kinds": kinds, "unpinned": unpinned, "vendor": likely_vendor(move.new), "vendor_url": url(FROM_VENDOR)}


def _kinds(kind: str) -> list[str]:
    return list(SOURCE_LABELS) if kind == FROM_VENDOR else [kind]


def _answers_form(
    data: Any, drafts: Sequence[Revision], shared: Sequence[move_setup.SharedQuestion]
) -> OpenQuestionsForm:
    given = {one.question.id: Suggestion(one.value, one.question.hint) for one in shared if one.value}
    return OpenQuestionsForm(data, drafts[0].checklist, [one.question for one in shared], given)


def _start(request: HttpRequest, member: Member, move: Move) -> list[str]:
    def start(incumbent: Assessment, seen: str) -> None:
        if incumbent.model != move.old:
            raise UserError("It is not part of this move.")
        revisions.start_from_decision(member, incumbent.pk, move.new, seen, timezone.now())

    return ticks.for_each(request, ticks.ticked(request, member), start, "moved", "Started", "draft")


def _pin(request: HttpRequest, member: Member, move: Move) -> list[str]:
    refusals = []
    for kind in SOURCE_LABELS:
        if is_id(pk := request.POST.get(kind, "")):
            source = get_object_or_404(Source, team=member.team_id, kind=kind, pk=pk)
            seen = request.POST.get(f"seen-{kind}", "")
            refusals += move_setup.pin_sources(member, move, [source], [kind], seen, timezone.now())
    return refusals


def _answer(request: HttpRequest, member: Member, move: Move) -> list[str]:
    drafts, now = move.drafts(), timezone.now()
    if not drafts:
        raise UserError("None of these systems is still a draft.")
    form = _answers_form(request.POST, drafts, move_setup.shared_questions(drafts, now))
    if not form.is_valid():
        raise UserError("Correct the answers below.")
    seen = {question: request.POST.get(f"seen-{question}", "") for question in form.cleaned_data}
    return move_setup.save_answers(member, move, form.cleaned_data, seen, now)


def _drop(request: HttpRequest, member: Member, move: Move) -> HttpResponse:
    require_role(member, Role.LEAD)
    errors = [] if request.FILES else ["Choose a file."]
    try:
        for file in request.FILES.getlist("files"):
            pending_uploads.receive_file(member, file.name or "", cast(BinaryIO, file), timezone.now(), move.place)
    except UserError as error:
        errors.append(str(error))
    return widget.respond(request, errors, request.get_full_path())


def _record(request: HttpRequest, member: Member, move: Move) -> list[str]:
    chosen = {int(pk): request.POST.get(f"system-{pk}", "") for pk in request.POST.getlist("shown") if is_id(pk)}
    recorded, refusals = move_files.record(member, move, chosen, timezone.now())
    if recorded:
        messages.success(request, f"Recorded {counted(recorded, 'file')}.")
    return refusals


def _submit(request: HttpRequest, member: Member, move: Move) -> list[str]:
    rationale = required_text(request.POST.get("rationale", ""), "Say why these systems should move.")

    def submit(challenger: Assessment, seen: str) -> None:
        moves.submit(member, move, challenger.pk, rationale, request.POST.get("reason", ""), seen, timezone.now())

    return ticks.for_each(request, ticks.ticked(request, member), submit, "submitted", "Submitted", "decision")


def _sign(request: HttpRequest, member: Member, move: Move) -> list[str]:
    def approve(challenger: Assessment, sha256: str) -> Revision:
        return moves.approve(member, move, challenger.pk, sha256, timezone.now())

    return ticks.sign_each(request, member, approve)


ACTIONS = {"sign": _sign, "start": _start, "pin": _pin, "answer": _answer, "record": _record, "propose": _submit}


@team_view(Role.LEAD)
def new_source(request: HttpRequest, member: Member, key: str, kind: str, seen: str = "") -> HttpResponse:
    """The move and the etag of the pins that it replaces are in the path, so that they last through the preview."""
    try:
        move = Move.from_key(member.team_id, key)
    except ValueError:
        raise Http404 from None
    if kind not in (*SOURCE_LABELS, FROM_VENDOR):
        raise Http404
    back = move.get_absolute_url()

    def pin(added: list[Source]) -> HttpResponse:
        for refusal in move_setup.pin_sources(member, move, added, _kinds(kind), seen, timezone.now()):
            messages.error(request, refusal)
        return redirect(back)

    if kind == FROM_VENDOR:
        return vendor_page(request, member, model=move.new, back=back, then=pin)
    return add_source_page(request, member, kind=kind, model=move.new, back=back, then=pin)
