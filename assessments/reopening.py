"""Bringing assessments up to date with the world: changed sources, failed drills and the passing of time."""

import logging
from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta

from django.db.models import F, Prefetch, Q, Value, prefetch_related_objects

from assessments import policy, standing
from assessments.changing import end_of, locked, owners, owners_and_signers, record
from assessments.drafting import index, store
from assessments.models import STANDING, Assessment, Cause, Reliance, Revision, State, SystemDrill
from assessments.news import about, clearing_page
from assessments.pins import follow
from assessments.review import obstacle_to_signing
from assessments.starting import next_draft
from assessments.submitting import return_to_draft
from checklists.carrying import drop_expired_waivers, mark_stale
from checklists.rule import evaluate
from formats.wording import day, listed
from outbox.announcing import Change, News, announce
from outbox.events import Event

logger = logging.getLogger(__name__)

BATCH = 40  # assessments to a transaction: few enough that nobody waits long for its locks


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
        *(pk for drafts in policy.drafts_behind() for pk in drafts.values_list("assessment", flat=True)),
        *Assessment.objects.filter(system__in=set(drills.values())).values_list("pk", flat=True),
    }
    ordered = sorted(due)
    failed = [pk for start in range(0, len(ordered), BATCH) for pk in _try(ordered[start : start + BATCH], now)]
    SystemDrill.objects.filter(pk__in=drills).exclude(system__assessments__in=failed).update(announced=True)


def _try(assessment_ids: list[int], now: datetime) -> list[int]:
    """Refresh them together, or else one by one. Returns those that failed."""
    try:
        refresh(assessment_ids, now)
    except Exception:
        if len(assessment_ids) > 1:
            return [failed for pk in assessment_ids for failed in _try([pk], now)]
        logger.exception("Could not refresh assessment %s", assessment_ids[0])
        return assessment_ids
    return []


def refresh_system(system_id: int, now: datetime) -> None:
    refresh(list(Assessment.objects.filter(system=system_id).values_list("pk", flat=True)), now)


def refresh(assessment_ids: Collection[int], now: datetime) -> None:
    """Act on whatever has happened to these assessments. Safe to run twice, or by two workers at once."""
    by_team = defaultdict(list)
    for pk, team_id in Assessment.objects.filter(pk__in=assessment_ids).values_list("pk", "team"):
        by_team[team_id].append(pk)
    # A transaction for each team: two workers that each held one team's ledger could wait for each other's.
    for team_id, ids in by_team.items():
        _refresh_team(team_id, ids, now)


def _refresh_team(team_id: int, assessment_ids: list[int], now: datetime) -> None:
    with locked(assessment_ids) as assessments:
        decisions = [one.decision for one in assessments if one.decision and one.decision.state in STANDING]
        standing.read_ahead(decisions)
        prefetch_related_objects(decisions, "signatures", Prefetch("causes", Cause.objects.order_by("pk")))
        checklist = policy.for_drafts(team_id)
        news: list[News] = []  # announced together, which takes a few queries however much there is
        for assessment in assessments:
            _refresh(assessment, checklist, news, now)
        announce(now, *news)


def _refresh(assessment: Assessment, checklist: str, news: list[News], now: datetime) -> None:
    decision, working = assessment.decision if assessment.decision_state in STANDING else None, assessment.working
    pins = standing.reliances(decision) if decision else []
    causes = _watch(decision, pins, news, now) if decision else []
    if working and working.state == State.IN_REVIEW and (obstacle := obstacle_to_signing(working, now)):
        return_to_draft(working, None, "returned", obstacle, now)
    if working and working.state == State.DRAFT:
        if working.checklist_version_id != checklist:
            _move(working, checklist, now)
        _mark(working, causes, now)
    if decision and causes:
        _reopen(decision, pins, causes, checklist, news, now)
    elif decision:
        decision.save(update_fields=["reminded", "due_at"])


def _watch(decision: Revision, pins: list[Reliance], news: list[News], now: datetime) -> list[Cause]:
    """Save and return the causes that are new, remind the owners if it is time, and set when to look again."""
    known = {cause.key for cause in decision.causes.all()}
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
            text = f"{assessment.title} is valid until {day(validity.until)} ({validity.reason})."
            change = Change(f"They are valid until {day(validity.until)}.")
            news.append(about(decision, Event.EXPIRING, text, owners(decision), change=change, needs_owner=True))
    decision.due_at = min((moment for moment in [remind_at, *ends] if moment > now), default=None)
    return causes


def _note(pins: list[Reliance], now: datetime) -> None:
    for pin in pins:
        outage = pin.source.read_at if standing.is_unread(pin, now) else None
        if (pin.noted_version_id, pin.noted_outage) != (pin.source.current_id, outage):
            Reliance.objects.filter(pk=pin.pk).update(noted_version=pin.source.current_id, noted_outage=outage)


def _move(draft: Revision, checklist: str, now: datetime) -> None:
    draft.checklist_version_id = checklist
    draft.save(update_fields=["checklist_version"])
    index(draft)
    summary = f"Moved revision {draft.number} to version {draft.checklist.version} of the checklist"
    record(draft.assessment, None, "revision.moved", summary, now, revision=draft.number, checklist_sha256=checklist)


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
    followed = {pin.source_id: pin.source for pin in pins}
    if changes := follow(content, followed.values()):
        index(draft)
        pins = standing.reliances(draft)
        for pin in pins:  # a version that has come since must not be noted as acted on
            pin.source = followed[pin.source_id]
    _note(pins, now)
    store(draft, now, pins)
    if changes and not causes:
        summary = f"Marked revision {draft.number} stale: {listed(changes).lower()}"
        record(draft.assessment, None, "revision.marked", summary, now, revision=draft.number)


def _reopen(
    decision: Revision, pins: list[Reliance], causes: list[Cause], checklist: str, news: list[News], now: datetime
) -> None:
    assessment, first = decision.assessment, decision.state == State.IN_FORCE
    if first:
        decision.state, decision.reopened_at = State.REOPENED, now
    every = [*decision.causes.all(), *causes]  # the first were read before the new ones were saved
    decision.note = ", ".join(dict.fromkeys(cause.label for cause in every))
    decision.save(update_fields=["state", "reopened_at", "note", "reminded", "due_at"])
    if assessment.working is None:
        next_draft(assessment, pins, every, checklist, now)
    why = " ".join(cause.text for cause in causes)
    if first:
        text, cause = f"{assessment.title} re-opened. {why}", causes[0]
        change = Change(cause.text, clearing_page(cause.after.source_id) if cause.after else "")
        news.append(
            about(decision, Event.REOPENED, text, owners_and_signers(decision), change=change, needs_owner=True)
        )
    action, summary = ("reopened", f"Re-opened. {why}") if first else ("cause_added", f"Another cause. {why}")
    record(assessment, None, f"decision.{action}", summary, now, revision=decision.number, sha256=decision.sha256)
