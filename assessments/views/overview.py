"""An assessment's own page: how its decision stands, what changed, and what to do next."""

from datetime import datetime
from itertools import groupby
from typing import Any

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from assessments.models import STANDING, Assessment, Revision
from assessments.presenters import charts
from assessments.presenters.results import listed_for, result_rows
from assessments.presenters.review import source_changes
from assessments.presenters.revision import RevisionPresenter
from assessments.services import assignments, batches, revisions, revocations, uploads, validity
from assessments.views.decorators import assessment_view, requirement_url
from boundary.paging import page_of
from boundary.queries import prepared
from checklists.checks.cost import cost
from checklists.proposal import MEANINGS
from ledger.models import Entry
from teams.models import Member, Role
from watches.models import Version

RECENT = 6
RESULTS_READ = 20
RESULTS_SHOWN = 3


def _entries(team_id: int, subject: str) -> QuerySet[Entry]:
    return Entry.objects.filter(team_id=team_id, subject=subject).only("at", "actor", "summary").order_by("-sequence")


@prepared
def _recent(team_id: int, subject: str) -> QuerySet[Entry]:
    return _entries(team_id, subject)[: RECENT * 4]


def _without_repeats(entries: Any) -> list[Entry]:
    """Typing saves an answer several times over; one line says it."""
    return [next(same) for _, same in groupby(entries, lambda entry: (entry.actor, entry.summary))]


def _standing(decision: Revision, now: datetime) -> dict[str, Any]:
    """The pins and causes as of now, so that the page tells the truth even before the worker has acted."""
    content, history = decision.frozen.content, validity.load_standing(decision, now)
    pins, state = history.pins, history.gate
    moved = [pin for pin in pins if pin.has_changed]
    context: dict[str, Any] = {
        "causes": state.causes,
        "position": state,
        "shared": [pin.source_id for pin in moved if batches.reopened_by(pin.source_id)[1:].exists()],
        "changes": source_changes({content.pin_label(pin.key): (pin.version_id, pin.current_id) for pin in moved}),
        "watched": [
            (content.pin_label(pin.key), content.pins[pin.key], pin in moved, pin.is_unread(now)) for pin in pins
        ],
    }
    for pin in moved:
        if pin.key == "pricing":
            found = cost(
                RevisionPresenter.of(decision, now).situation, Version.objects.get(pk=pin.current_id).facts.prices
            )
            context["chart"] = charts.cost_chart(found) if found and found.estimate else None
    return context


@assessment_view()
def overview(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    now, decision = timezone.now(), assessment.decision
    sheet = RevisionPresenter.latest(assessment, now)
    editable = sheet.is_draft and member.is_lead
    arriving = uploads.pending_uploads_for(member.team_id, assessment.subject) if editable else []
    context = {
        "assessment": assessment,
        "base": assessment.get_absolute_url(),
        "decision": decision,
        "working": assessment.working,
        "sheet": sheet,
        "editable": editable,
        "waiting": sum(one.added_by_id == member.pk for one in arriving),
        "assignees": assignments.assignees(assessment) if sheet.is_draft else {},
        "carried": len(sheet.progress) - len(sheet.stale),
        "first_open": next((step.requirement.number for step in sheet.progress if step.square in "gt"), None),
        "history": _without_repeats(_recent(assessment.team_id, assessment.subject))[:RECENT],
    }
    if decision:
        context |= {
            "frozen": decision.frozen,
            "meaning": MEANINGS[decision.frozen.proposal.outcome],
            "signatures": decision.signatures.filter(void=False).order_by("pk"),
        }
        if decision.state in STANDING:
            context |= _standing(decision, now)
            signed = RevisionPresenter.of(decision, now)
            later = (
                listed_for(assessment, signed.situation)
                .exclude(known_to=decision)
                .filter(recorded_at__gte=decision.signed_at)
            )
            graded = [row for row in result_rows(list(later[:RESULTS_READ]), [signed]) if row.grade]
            context["rows"] = sorted(graded, key=lambda row: not (row.grade and row.grade.is_bad))[:RESULTS_SHOWN]
            if member.holds(Role.LEAD, Role.REVIEWER):
                context["same_snapshot"] = revocations.on_same_snapshot(decision)
    return render(request, "assessments/overview.html", context)


@assessment_view()
def history(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    page = page_of(request, 100, _entries(assessment.team_id, assessment.subject))
    revisions = assessment.revisions.defer("content_json", "frozen_json", "proposal_json").order_by("-number")
    context = {"assessment": assessment, "page": page, "history": _without_repeats(page), "revisions": revisions}
    return render(request, "assessments/history.html", context)


@assessment_view(Role.LEAD)
@require_POST
def revise(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    revisions.start_revision(member, assessment.pk, timezone.now())
    return redirect(requirement_url(assessment, 1))


@assessment_view(Role.LEAD)
@require_POST
def discard(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    revisions.discard_draft(member, assessment.pk, timezone.now())
    messages.success(request, "The draft is discarded. Its files are still in the team's evidence.")
    return redirect(assessment if assessment.decision else "decisions")
