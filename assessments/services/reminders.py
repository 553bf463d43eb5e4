"""Finding what has waited for someone since they were first told of it, which was at least `EVERY` ago."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import cache
from itertools import chain

from django.db.models import Prefetch, QuerySet

from assessments.dates import end_of_day
from assessments.models import Revision, Signature, State
from assessments.services.notices import owners
from fieldkit.wording import day
from outbox import reminders
from outbox.reminders import EVERY, Matter, Topic
from teams.notices import Roster
from watches.models import Source

REOPENED = Topic("decision is still re-opened", "decisions are still re-opened", "/?show=reopened")
UNSIGNED = Topic("review is unsigned", "reviews are unsigned", "/?show=in_review")
EXPIRING = Topic("decision will expire soon", "decisions will expire soon", "/?show=in_force")
UNREADABLE = Topic("source still cannot be read", "sources still cannot be read", "/sources/")

Rosters = Callable[[int], Roster]


def remind(now: datetime) -> None:
    """Safe to run at any time, and by several workers at once."""
    rosters = cache(Roster)
    reminders.remind(chain(*(find(rosters, now) for find in (_reopened, _unsigned, _expiring, _unreadable))), now)


def _revisions(state: State) -> QuerySet[Revision]:
    revisions = Revision.objects.filter(state=state).select_related("assessment__system").order_by("pk")
    return revisions.defer("content_json", "frozen_json", "proposal_json")


def _not_resubmitted(state: State) -> QuerySet[Revision]:
    return _revisions(state).exclude(assessment__working_state=State.IN_REVIEW)


def _leads(revision: Revision, rosters: Rosters) -> set[int]:
    roster = rosters(revision.assessment.team_id)
    return roster.minders(revision.assessment.owner_id) | owners(revision) & roster.leads


def _reopened(rosters: Rosters, now: datetime) -> Iterator[Matter]:
    for decision in _not_resubmitted(State.REOPENED).filter(reopened_at__lte=now - EVERY):
        assessment = decision.assessment
        text = f"{assessment.title} is still re-opened. {decision.note}."
        yield Matter(REOPENED, text, assessment.get_absolute_url(), _leads(decision, rosters))


def _unsigned(rosters: Rosters, now: datetime) -> Iterator[Matter]:
    waiting = _revisions(State.IN_REVIEW).filter(submitted_at__lte=now - EVERY)
    signatures = Prefetch("signatures", Signature.objects.filter(void=False))
    for revision in waiting.prefetch_related("barred", "requested", signatures):
        title, signed = revision.assessment.title, {one.member_id for one in revision.signatures.all()}
        able = rosters(revision.assessment.team_id).reviewers - signed - {one.pk for one in revision.barred.all()}
        asked = able & {one.pk for one in revision.requested.all()} or able
        text = f"{title} still waits for your review." if asked else f"{title} is in review, and nobody can approve it."
        yield Matter(UNSIGNED, text, revision.get_absolute_url(), asked or _leads(revision, rosters))


def _expiring(rosters: Rosters, now: datetime) -> Iterator[Matter]:
    for decision in _not_resubmitted(State.IN_FORCE).filter(reminded=True, signed_at__lte=now - EVERY):
        assessment, until = decision.assessment, decision.valid_until
        if until and now >= end_of_day(until) - timedelta(decision.checklist.policy.reminder_days) + EVERY:
            text = f"{assessment.title} is valid until {day(until)} ({decision.valid_reason})."
            yield Matter(EXPIRING, text, assessment.get_absolute_url(), _leads(decision, rosters))


def _unreadable(rosters: Rosters, now: datetime) -> Iterator[Matter]:
    for source in Source.objects.filter(outage_since__lte=now - EVERY, retired=False).order_by("pk"):
        roster = rosters(source.team_id)
        told = {source.owner_id} & roster.admins or roster.minders(source.owner_id)  # an admin can mend a source
        text = f"Source “{source.name}” still cannot be read. {source.outage_reason}"
        yield Matter(UNREADABLE, text, source.get_absolute_url(), told)
