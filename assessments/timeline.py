"""When each decision held, and when an assessment's gate was open and closed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby

from django.db.models import Prefetch, QuerySet

from assessments import standing
from assessments.gate import covering, stages_of
from assessments.models import STANDING, Assessment, Cause, Revision, State
from checklists.rule import Outcome


@dataclass(frozen=True)
class Period:
    start: datetime
    end: datetime | None  # None while it lasts
    gate: str  # "open", "trial only" or "closed"
    why: str
    holds: bool  # the decision was in force
    revision: Revision


def _stood(decision: Revision, causes: list[Cause], moment: datetime) -> tuple[str, str, bool]:
    outcome, stages = (
        f"{Outcome(decision.outcome).label}, revision {decision.number}",
        stages_of(decision.outcome, decision.independent),
    )
    if decision.ended_at and moment >= decision.ended_at:
        return "closed", decision.revocation, False
    gate = "closed" if not stages else "open" if "production" in stages else "trial only"
    against = [cause for cause in causes if cause.since <= moment]
    if not against:
        return gate, outcome if decision.independent else f"{outcome}, not independently reviewed", True
    if hotfix := covering(decision.hotfixes.all(), against, moment):
        return gate, f"Re-opened, with an exception signed by {hotfix.signed_by}: {hotfix.reason}", False
    return "closed", f"Re-opened: {', '.join(dict.fromkeys(cause.label.lower() for cause in against))}", False


def _periods_of(decision: Revision, now: datetime) -> Iterator[Period]:
    assert decision.signed_at
    causes = standing.known_causes(decision, now) if decision.state in STANDING else vars(decision)["causes_read_ahead"]
    moments = {decision.signed_at, decision.ended_at, *(cause.since for cause in causes)}
    moments |= {moment for hotfix in decision.hotfixes.all() for moment in (hotfix.signed_at, hotfix.ends_at)}
    last = decision.ended_at or now
    past = sorted({max(moment, decision.signed_at) for moment in moments if moment and moment <= last})
    turns = [(next(same), stood) for stood, same in groupby(past, lambda moment: _stood(decision, causes, moment))]
    for (start, (gate, why, holds)), following in zip(turns, [*turns[1:], None], strict=False):
        if start != decision.ended_at or decision.state == State.REVOKED:
            yield Period(start, following[0] if following else None, gate, why, holds, decision)


def _signed(revisions: QuerySet[Revision]) -> QuerySet[Revision]:
    causes = Prefetch("causes", Cause.objects.order_by("pk"), to_attr="causes_read_ahead")
    signed = revisions.exclude(signed_at=None).defer("content_json", "proposal_json")
    return signed.select_related("assessment__system").prefetch_related(causes, "hotfixes").order_by("pk")


def periods(assessment: Assessment, now: datetime) -> list[Period]:
    """From the first signature on, oldest first. Before it the gate was closed."""
    decisions = _signed(assessment.revisions.defer("frozen_json"))
    found = [period for decision in decisions for period in _periods_of(decision, now)]
    ends = [period.start for period in found[1:]]  # a revocation lasts until the next decision
    return [replace(period, end=end) for period, end in zip(found, [*ends, None], strict=False)]


def between(
    revision_ids: list[int], start: datetime, end: datetime, now: datetime
) -> list[tuple[Revision, list[Period]]]:
    """Each of these decisions, in the order given, with how it stood between two moments."""
    decisions = _signed(Revision.objects.all()).in_bulk(revision_ids)
    standing.read_ahead([one for one in decisions.values() if one.state in STANDING])
    return [
        (decision, [p for p in _periods_of(decision, now) if p.start <= end and (p.end is None or p.end > start)])
        for decision in (decisions[pk] for pk in revision_ids)
    ]
