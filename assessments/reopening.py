"""Bringing assessments up to date with the world: changed sources, failed drills and the passing of time."""

import logging
from datetime import datetime, timedelta

from django.db.models import F, Q, Value

from assessments import standing
from assessments.changing import end_of, locked, owners, owners_and_signers, record
from assessments.drafting import index, store
from assessments.models import STANDING, Assessment, Cause, Reliance, Revision, State, SystemDrill
from assessments.pins import follow
from assessments.review import obstacle_to_signing
from assessments.starting import next_draft
from assessments.submitting import return_to_draft
from checklists.carrying import drop_expired_waivers, mark_stale
from checklists.rule import evaluate
from checklists.wording import day, listed
from teams.notices import notify

logger = logging.getLogger(__name__)


def sweep(now: datetime) -> None:
    """Refresh every assessment that something has happened to. One that fails holds up no other, and is found again."""
    drills = dict(SystemDrill.objects.filter(announced=False).values_list("pk", "system"))
    read_again = Q(noted_outage__lt=F("source__read_at"))
    changed = Reliance.objects.filter(~Q(noted_version=F("source__current")) | read_again)
    unread = Reliance.objects.filter(
        ~Q(source__url=""),
        ~Q(noted_outage=F("source__read_at")),
        source__read_at__lte=now - timedelta(hours=1),  # the least patience there is; it spares most rows the sum
    ).filter(source__read_at__lte=Value(now) - F("patience"))
    due = {
        *changed.values_list("revision__assessment", flat=True),
        *unread.values_list("revision__assessment", flat=True),
        *Revision.objects.filter(due_at__lte=now).values_list("assessment", flat=True),
        *Assessment.objects.filter(system__in=set(drills.values())).values_list("pk", flat=True),
    }
    failed = set()
    for assessment_id in sorted(due):
        try:
            refresh(assessment_id, now)
        except Exception:
            logger.exception("Could not refresh assessment %s", assessment_id)
            failed.add(assessment_id)
    SystemDrill.objects.filter(pk__in=drills).exclude(system__assessments__in=failed).update(announced=True)


def refresh_system(system_id: int, now: datetime) -> None:
    for assessment_id in Assessment.objects.filter(system=system_id).order_by("pk").values_list("pk", flat=True):
        refresh(assessment_id, now)


def refresh(assessment_id: int, now: datetime) -> None:
    """Act on whatever has happened to one assessment. Safe to run twice, or by two workers at once."""
    with locked(assessment_id) as assessment:
        decision, working = assessment.decision, assessment.working
        causes = _watch(decision, now) if decision and decision.state in STANDING else []
        if working and working.state == State.IN_REVIEW and (obstacle := obstacle_to_signing(working, now)):
            return_to_draft(working, None, "returned", obstacle, now)
        if working and working.state == State.DRAFT:
            _mark(working, causes, now)
        if decision and causes:
            _reopen(decision, causes, now)


def _watch(decision: Revision, now: datetime) -> list[Cause]:
    """Save and return the causes that are new, and set when to look again."""
    pins = standing.reliances(decision)
    known = set(decision.causes.values_list("key", flat=True)) if decision.state == State.REOPENED else set()
    causes = [cause for cause in standing.causes(decision, pins, now) if cause.key not in known]
    for cause in causes:
        cause.revision, cause.at = decision, now
    Cause.objects.bulk_create(causes)
    _note(pins, now)

    ends = [end_of(validity.until) for validity in decision.frozen.expiries]
    remind_at = ends[0] - timedelta(decision.checklist.policy.reminder_days)
    if now >= remind_at and not decision.reminded:
        decision.reminded = True
        if decision.state == State.IN_FORCE and not causes:
            validity, assessment = decision.frozen.validity, decision.assessment
            news = f"{assessment.title} is valid until {day(validity.until)} ({validity.reason})."
            notify(owners(decision), news, assessment.get_absolute_url())
    decision.due_at = min((moment for moment in [remind_at, *ends] if moment > now), default=None)
    decision.save(update_fields=["reminded", "due_at"])
    return causes


def _note(pins: list[Reliance], now: datetime) -> None:
    for pin in pins:
        outage = pin.source.read_at if standing.is_unread(pin, now) else None
        if (pin.noted_version_id, pin.noted_outage) != (pin.source.current_id, outage):
            Reliance.objects.filter(pk=pin.pk).update(noted_version=pin.source.current_id, noted_outage=outage)


def _mark(draft: Revision, causes: list[Cause], now: datetime) -> None:
    """Bring a draft's pins up to date, and mark what the decision's new causes make stale in it."""
    content, pins = draft.content, standing.reliances(draft)
    at = standing.situation(draft, now, pins)
    drop_expired_waivers(content, at.today)
    gaps = {gap.requirement for gap in evaluate(at).gaps}
    for cause in causes:
        if cause.after is None:  # the draft may already hold newer evidence than what expired or failed
            mark_stale(content, gaps.intersection(cause.requirements), cause.label)
        elif all(pin.source_id != cause.after.source_id for pin in pins):  # else its own pin tells it, below
            mark_stale(content, cause.requirements, cause.label)
    if changes := follow(content, [pin.source for pin in pins]):
        index(draft)
        pins = standing.reliances(draft)
    _note(pins, now)
    store(draft, now, pins)
    if changes and not causes:
        summary = f"Marked revision {draft.number} stale: {listed(changes).lower()}"
        record(draft.assessment, None, "revision.marked", summary, now, revision=draft.number)


def _reopen(decision: Revision, causes: list[Cause], now: datetime) -> None:
    assessment, first = decision.assessment, decision.state == State.IN_FORCE
    if first:
        decision.state, decision.reopened_at = State.REOPENED, now
    labels = [cause.label for cause in (causes if first else decision.causes.order_by("pk"))]
    decision.note = ", ".join(dict.fromkeys(labels))
    decision.save(update_fields=["state", "reopened_at", "note"])
    if assessment.working is None:
        next_draft(assessment, now)
    why = " ".join(cause.text for cause in causes)
    if first:
        notify(owners_and_signers(decision), f"{assessment.title} re-opened. {why}", assessment.get_absolute_url())
    action, summary = ("reopened", f"Re-opened. {why}") if first else ("cause_added", f"Another cause. {why}")
    record(assessment, None, f"decision.{action}", summary, now, revision=decision.number, sha256=decision.sha256)
