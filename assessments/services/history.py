"""The last step of every change to an assessment: its ledger entry, and the columns that lists filter by."""

from datetime import UTC, date, datetime, timedelta

from assessments.models import Assessment, State
from ledger import chain
from teams.models import Member

EXPIRY_WARNING = timedelta(14)  # how long before its end a decision is listed as needing its owner


def log_change(
    assessment: Assessment, actor: Member | None, action: str, summary: str, now: datetime, **data: str | int | None
) -> None:
    """Finish a change: note the assessment's new state, and write the ledger entry. No actor means Readygate."""
    listed = _for_lists(assessment, now.astimezone(UTC).date())
    changed = {name: value for name, value in listed.items() if getattr(assessment, name) != value}
    vars(assessment).update(changed, updated_at=now, changes=assessment.changes + 1)
    assessment.save(update_fields=["decision", "working", "assigned", "updated_at", "changes", *changed])
    name = actor.signed_as if actor else chain.SYSTEM
    chain.append(assessment.team_id, name, action, assessment.subject, summary, now, title=assessment.title, **data)


def _for_lists(assessment: Assessment, today: date) -> dict[str, object]:
    decision, working = assessment.decision, assessment.working
    since = min(assessment.attention_from or today, today)
    in_review = bool(working and working.state == State.IN_REVIEW)
    trouble = None
    paused = bool(decision and decision.state == State.IN_FORCE and decision.paused_at)
    reopened = bool(decision and decision.state == State.REOPENED)
    if paused or (not in_review and (reopened or (working and working.returned))):
        trouble = since
    elif not in_review and decision and decision.state == State.IN_FORCE and decision.valid_until:
        trouble = decision.valid_until - EXPIRY_WARNING
    return {
        "decision_state": decision.state if decision else "",
        "working_state": working.state if working else "",
        "outcome": decision.outcome if decision else "",
        "words": f"{assessment.system.name} {assessment.model}".casefold(),
        "trouble_from": trouble,
        "attention_from": since if in_review or (working and assessment.assigned) else trouble,
    }
