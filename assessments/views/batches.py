"""The decisions that one source's change re-opened: a lead confirms them together, and a reviewer signs them."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone

from assessments.models import Assessment, Revision, State
from assessments.presenters.batches import batch_context
from assessments.services import batches, review
from assessments.services.validation import required_text
from assessments.views import ticks
from teams.access import require_role, team_view
from teams.models import Member, Role
from watches.models import Source


@team_view()
def batch(request: HttpRequest, member: Member, pk: int) -> HttpResponse:
    source = get_object_or_404(Source, team=member.team_id, pk=pk)

    def act() -> list[str]:
        return _sign(request, member) if "sign" in request.POST else _confirm(request, member, source)

    return ticks.respond(request, act, "assessments/batch.html", lambda: _context(request, member, source))


def _context(request: HttpRequest, member: Member, source: Source) -> dict[str, Any]:
    context = batch_context(member, source, request.GET.get("page"), timezone.now())
    for state in (State.DRAFT, State.IN_REVIEW):
        rows = context[state]["rows"]
        context[state]["rows"] = [(row, *ticks.choices(request, row.tick, row.assessment.working)) for row in rows]
    return context


def _confirm(request: HttpRequest, member: Member, source: Source) -> list[str]:
    require_role(member, Role.LEAD)
    reason = required_text(request.POST.get("reason", ""), "Say why the change does no harm.")

    def confirm(assessment: Assessment, seen: str) -> None:
        batches.confirm_and_submit(member, assessment.pk, source, reason, seen, timezone.now())

    rows = ticks.ticked(request, member)
    return ticks.for_each(request, rows, confirm, "submitted", "Confirmed and submitted", "decision")


def _sign(request: HttpRequest, member: Member) -> list[str]:
    def approve(assessment: Assessment, sha256: str) -> Revision:
        accepted = request.POST.getlist(f"accept-{assessment.pk}")
        return review.approve(member, assessment.pk, sha256, accepted, timezone.now())

    return ticks.sign_each(request, member, approve)
