"""The pages that show a source together with its decisions."""

from dataclasses import dataclass
from datetime import datetime
from functools import partial

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Prefetch, prefetch_related_objects
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from assessments import queries
from assessments.models import Assessment, Cause, PinnedSource, State
from assessments.presenters.review import source_changes
from assessments.services import batches, review, submissions, validity
from assessments.services.causes import PinState, pin_states
from assessments.services.locks import with_revisions
from assessments.services.validation import required_text
from boundary.ids import is_id
from boundary.paging import page_of
from checklists.checks.cost import Cost, cost
from checklists.situation import Situation
from fieldkit.errors import UserError
from fieldkit.wording import counted
from teams.access import require, team_view
from teams.credentials import IdentityError, confirm_identity
from teams.models import Member, Role
from watches import sources
from watches.models import Source
from watches.views.sources import source_context

SHOWN = 10
AT_ONCE = 100


@team_view()
def source(request: HttpRequest, member: Member, pk: int) -> HttpResponse:
    context = source_context(request, member, pk)
    context |= {
        "relying": page_of(request, SHOWN, partial(queries.relying_on, pk), "relying"),
        "reopened": batches.reopened_by(pk).count(),
    }
    return render(request, "assessments/source.html", context)


class NameForm(forms.Form):
    name = forms.CharField(max_length=200)


@require_POST
@team_view()
def edit_source(request: HttpRequest, member: Member, pk: int) -> HttpResponse:
    source, form = get_object_or_404(Source, team=member.team_id, pk=pk), NameForm(request.POST)
    require(member, *sources.EDITORS)
    if "retire" in request.POST and PinnedSource.objects.filter(source=source).exists():
        messages.error(request, "A draft or a decision relies on this source, so it stays.")
    elif "retire" in request.POST:
        sources.retire(member, source, timezone.now())
    elif form.is_valid():
        sources.rename(member, source, form.cleaned_data["name"], timezone.now())
    else:
        messages.error(request, "Give it a name of at most 200 characters.")
    return redirect(source)


@dataclass(frozen=True)
class Row:
    assessment: Assessment
    obstacle: str  # why it needs its own page
    seen: str  # the draft's token, or the submission's hash
    cost: Cost | None
    reasons: list[str]


def _row(member: Member, assessment: Assessment, source: Source, pins: list[PinState], now: datetime) -> Row:
    signed, working = assessment.decision, assessment.working
    assert signed
    assert working
    if working.state == State.DRAFT:
        situation = validity.load_situation(working, now, pins)
        obstacle, seen = batches.obstacle_to_confirming(signed, situation, source), submissions.content_etag(situation)
    else:
        situation, seen = Situation(working.checklist, working.frozen.content, now), working.sha256
        obstacle = batches.obstacle_to_batch_signing(signed, working, source)
        if member.is_reviewer and member.pk in review.barred_ids(working):
            obstacle = "You had a hand in it, so you cannot approve it."
        elif any(one.member_id == member.pk and not one.void for one in working.signatures.all()):
            obstacle = "You have signed it. It needs more signatures."
    reasons = list(dict.fromkeys(said.reason for said in situation.content.confirmed.values()))
    return Row(assessment, obstacle, seen, cost(situation) if source.kind == "pricing" else None, reasons)


@team_view()
def clearing(request: HttpRequest, member: Member, pk: int) -> HttpResponse:
    """One change, and every decision that it re-opened: for a lead to confirm and a reviewer to sign."""
    source, error = get_object_or_404(Source, team=member.team_id, pk=pk), ""
    if request.method == "POST":
        try:
            (_sign if "sign" in request.POST else _confirm)(request, member, source)
        except (UserError, IdentityError) as refusal:
            error = str(refusal)
        else:
            return redirect("source-clear", pk)

    now, context, versions = timezone.now(), {}, set()
    for state in (State.DRAFT, State.IN_REVIEW):
        ids = batches.reopened_by(source.pk).filter(working_state=state).order_by("pk").values_list("pk", flat=True)
        page = Paginator(ids, AT_ONCE).get_page(request.GET.get("page"))
        assessments = with_revisions(Assessment.objects.filter(pk__in=list(page)).order_by("pk"))
        causes = Prefetch("decision__causes", Cause.objects.select_related("after").order_by("pk"))
        prefetch_related_objects(assessments, causes, "working__signatures")
        states = pin_states([one.working_id for one in assessments if one.working_id])
        rows = [_row(member, one, source, states[one.working_id or 0], now) for one in assessments]
        context[state.value] = {"page": page, "rows": rows, "ready": sum(not row.obstacle for row in rows)}
        pins = (pin for one in assessments if one.decision for pin in one.decision.frozen.content.pins.values())
        versions |= {(pin.number, pin.version) for pin in pins if pin.source == source.pk}
    pairs = {f"Since version {number}": (version, source.current_id or 0) for number, version in sorted(versions)}
    shown = {
        "source": source,
        "changes": source_changes(pairs),
        "error": error,
        "typed": request.POST.get("reason", ""),
    }
    return render(request, "assessments/clearing.html", context | shown, status=400 if error else 200)


def _ticked(request: HttpRequest, source: Source) -> list[tuple[Assessment, str]]:
    """Each is posted as "<assessment>:<what was seen>"."""
    seen = {pk: shown for pk, _, shown in (tick.partition(":") for tick in request.POST.getlist("ticked")[:AT_ONCE])}
    ids = [pk for pk in seen if is_id(pk)]
    found = Assessment.objects.filter(team=source.team_id, pk__in=ids).select_related("system").order_by("pk")
    if not found:
        raise UserError("Tick at least one decision.")
    return [(assessment, seen[str(assessment.pk)]) for assessment in found]


def _confirm(request: HttpRequest, member: Member, source: Source) -> None:
    require(member, Role.LEAD)
    reason, done = required_text(request.POST.get("reason", ""), "Say why the change does no harm."), 0
    for assessment, seen in _ticked(request, source):
        try:
            batches.confirm_and_submit(member, assessment.pk, source, reason, seen, timezone.now())
            done += 1
        except UserError as refusal:
            messages.error(request, f"{assessment.title} was not submitted. {refusal}")
    messages.success(request, f"Confirmed and submitted {counted(done, 'decision')}.")


def _sign(request: HttpRequest, member: Member, source: Source) -> None:
    require(member, Role.REVIEWER)
    ticked, done = _ticked(request, source), 0
    confirm_identity(request)
    for assessment, sha256 in ticked:
        try:
            accepted = request.POST.getlist(f"accept-{assessment.pk}")
            revision = review.approve(member, assessment.pk, sha256, accepted, timezone.now())
            if revision.state == State.DRAFT:
                raise UserError(revision.returned)
            done += 1
        except UserError as refusal:
            messages.error(request, f"{assessment.title} was not signed. {refusal}")
    messages.success(request, f"Made {counted(done, 'signature')}.")
