"""The rows, tabs and banner of the decisions list."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime

from django.urls import reverse

from assessments import queries
from assessments.models import Assessment, State
from assessments.services import validity
from assessments.services.causes import pin_states
from assessments.services.history import EXPIRY_WARNING
from fieldkit.wording import counted
from teams.models import Member

MAX_TAB_COUNT = 200  # a tab with more says "200+"
MAX_NEEDED_COUNT = 20


@dataclass(frozen=True)
class DecisionRow:
    assessment: Assessment
    gate: str  # the label of its state
    checked_at: datetime | None  # when its least recently read source was read
    unreadable: bool


def decision_rows(assessments: Sequence[Assessment], now: datetime) -> list[DecisionRow]:
    decisions = [assessment.decision for assessment in assessments if assessment.decision]
    standings = {standing.revision.pk: standing for standing in validity.load_standings(decisions, now)}
    unsigned_pins = pin_states([assessment.working_id or 0 for assessment in assessments if not assessment.decision_id])
    rows = []
    for assessment in assessments:
        standing = standings.get(assessment.decision_id or 0)
        gate = standing.gate if standing else validity.UNSIGNED
        pins = standing.pins if standing else unsigned_pins[assessment.working_id or 0]
        checked_at = min((pin.read_at for pin in pins if pin.url), default=None)
        rows.append(DecisionRow(assessment, gate.label, checked_at, any(pin.outage_since for pin in pins)))
    return rows


def capped(count: int, limit: int) -> str | int:
    return f"{limit}+" if count > limit else count


def tab_labels(counts: Counter[str], needed: int, current: str) -> dict[str, str]:
    """By the value of `?show=`. An empty tab is left out, unless it is the current one."""
    labels = {"": f"All {capped(counts[''], MAX_TAB_COUNT)}"}
    if needed:
        labels["mine"] = f"Needs me {capped(needed, MAX_NEEDED_COUNT)}"
    for key, tab in queries.FILTERS.items():
        if counts[key] or key == current:
            labels[key] = f"{tab.label} {capped(counts[key], MAX_TAB_COUNT)}"
    return labels


def banner_items(assessments: Sequence[Assessment], member: Member, today: date) -> list[tuple[str, str, str]]:
    """Each one's name, link and reason. The name includes the model only where two share a system."""
    systems = Counter(assessment.system_id for assessment in assessments)
    return [
        (item.title if systems[item.system_id] > 1 else item.system.name, *_why_needed(item, member, today))
        for item in assessments
    ]


def _why_needed(assessment: Assessment, member: Member, today: date) -> tuple[str, str]:
    """For one of `queries.assessments_needing`: a link, and the rest of a sentence that begins with its system."""
    decision, working = assessment.decision, assessment.working
    url = assessment.get_absolute_url()
    gate_url = reverse("gate", args=[assessment.pk])
    exception_asked = member.is_reviewer and assessment.has_exception  # type: ignore[attr-defined]
    if working and working.state == State.IN_REVIEW:
        return reverse("revision", args=[assessment.pk, working.number]), "awaits your review"
    if decision and decision.state == State.REOPENED:
        if exception_asked:
            return gate_url, "re-opened, and an exception was asked for"
        return url, f"re-opened: {decision.note.lower()}"
    in_force = decision if decision and decision.state == State.IN_FORCE else None
    if in_force and in_force.paused_at:
        if exception_asked:
            return gate_url, "is paused, and an exception was asked for"
        return gate_url, "is paused: a source is unread"
    if working and working.returned:
        return url, "came back from review"
    if in_force and in_force.valid_until and in_force.valid_until <= today + EXPIRY_WARNING:
        days = (in_force.valid_until - today).days
        when = f"in {counted(days, 'day')}" if days > 0 else "today"
        return url, f"ends {when} ({in_force.valid_reason})"
    return url, "has a requirement assigned to you"
