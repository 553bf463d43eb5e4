"""When each decision held, and when an assessment's gate was open and shut."""

from dataclasses import dataclass
from datetime import datetime

from assessments import standing
from assessments.gate import STAGES
from assessments.models import STANDING, Assessment, Cause, Revision
from checklists.rule import Outcome


@dataclass(frozen=True)
class Period:
    start: datetime
    end: datetime | None  # None while it lasts
    gate: str  # "open", "trial only" or "shut"
    why: str
    revision: Revision


def _causes(decision: Revision, now: datetime) -> list[Cause]:
    return standing.known_causes(decision, now) if decision.state in STANDING else list(decision.causes.all())


def _stood(decision: Revision, causes: list[Cause], moment: datetime) -> tuple[str, str]:
    outcome, stages = f"{Outcome(decision.outcome).label}, revision {decision.number}", STAGES[decision.outcome]
    if decision.ended_at and moment >= decision.ended_at:
        return "shut", decision.revocation
    if not decision.independent:
        return "shut", f"{outcome}, not independently reviewed"
    gate = "open" if "production" in stages else "trial only" if stages else "shut"
    against = [cause for cause in causes if cause.since <= moment]
    if not against:
        return gate, outcome
    for hotfix in decision.hotfixes.all():
        covered = {cause.key for cause in against} <= set(hotfix.covers)
        if covered and hotfix.signed_at and hotfix.ends_at and hotfix.signed_at <= moment < hotfix.ends_at:
            return gate, f"Exception signed by {hotfix.signed_by}: {hotfix.reason}"
    return "shut", f"Re-opened: {', '.join(dict.fromkeys(cause.label.lower() for cause in against))}"


def periods(assessment: Assessment, now: datetime) -> list[Period]:
    """From the first signature on, oldest first. Before it the gate was shut."""
    signed = assessment.revisions.exclude(signed_at=None).defer("content_json", "frozen_json", "proposal_json")
    decisions = list(signed.prefetch_related("causes", "hotfixes").order_by("number"))
    turns: list[tuple[datetime, str, str, Revision]] = []
    for decision, following in zip(decisions, [*decisions[1:], None], strict=False):
        assert decision.signed_at
        causes = _causes(decision, now)
        moments = {decision.signed_at, decision.ended_at, *(cause.since for cause in causes)}
        moments |= {moment for hotfix in decision.hotfixes.all() for moment in (hotfix.signed_at, hotfix.ends_at)}
        for moment in sorted({max(moment, decision.signed_at) for moment in moments if moment}):
            if moment > now or (following and following.signed_at and moment >= following.signed_at):
                break
            gate, why = _stood(decision, causes, moment)
            if not turns or turns[-1][1:] != (gate, why, decision):
                turns.append((moment, gate, why, decision))
    ends = [turn[0] for turn in turns[1:]]
    return [Period(start, end, *rest) for (start, *rest), end in zip(turns, [*ends, None], strict=False)]
