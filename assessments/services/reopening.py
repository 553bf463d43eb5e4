"""Bringing assessments up to date with the world: changed sources, new results and the passing of time."""

import logging
from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from django.db.models import F, Q, Value, prefetch_related_objects
from django.urls import reverse

from assessments.dates import end_of_day
from assessments.models import STANDING, Assessment, Cause, PinnedSource, Result, Revision, State
from assessments.services import checklists, citations, grading, pauses, validity
from assessments.services.causes import PinState, pin_states
from assessments.services.drafts import replace_pin_rows, save_draft
from assessments.services.history import log_change
from assessments.services.locks import locked
from assessments.services.notices import clearing_page, news_about, owners, owners_and_signers
from assessments.services.pins import update_pins
from assessments.services.review import obstacle_to_signing
from assessments.services.revisions import next_draft
from assessments.services.submissions import return_to_draft
from assessments.services.validity import Standing
from checklists.carry_over import drop_expired_waivers, mark_stale
from checklists.grades import Grade
from checklists.rule import evaluate
from checklists.situation import Situation
from fieldkit.wording import day, listed
from outbox.announcements import News, SharedCause, announce
from outbox.events import Event
from watches.models import ReadGap

logger = logging.getLogger(__name__)

BATCH = 40  # assessments to a transaction: few enough that nobody waits long for its locks


def sweep(now: datetime) -> None:
    """Refresh every assessment that something has happened to. One that fails holds up no other, and is found again."""
    gaps = dict(ReadGap.objects.filter(swept=False).values_list("pk", "source"))
    read_again = Q(noted_outage__lt=F("source__read_at"))
    changed = PinnedSource.objects.filter(
        ~Q(noted_version=F("source__current")) | read_again | Q(source__in=gaps.values())
    )
    unread = PinnedSource.objects.filter(
        ~Q(source__url=""),
        ~Q(noted_outage=F("source__read_at")),
        source__read_at__lte=now - timedelta(hours=1),  # the least patience there is; it spares most rows the sum
    ).filter(source__read_at__lte=Value(now) - F("max_unread"))
    due = {
        *changed.values_list("revision__assessment", flat=True),
        *unread.values_list("revision__assessment", flat=True),
        *Revision.objects.filter(due_at__lte=now).values_list("assessment", flat=True),
        *(pk for drafts in checklists.drafts_behind() for pk in drafts.values_list("assessment", flat=True)),
    }
    ordered = sorted(due)
    failed = [pk for start in range(0, len(ordered), BATCH) for pk in _try(ordered[start : start + BATCH], now)]
    unswept = PinnedSource.objects.filter(revision__assessment__in=failed).values("source")
    ReadGap.objects.filter(pk__in=gaps).exclude(source__in=unswept).update(swept=True)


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


def refresh(
    assessment_ids: Collection[int], now: datetime, *, results: Sequence[Result] = (), new: Collection[Result] = ()
) -> None:
    """Act on whatever has happened to these assessments. Safe to run twice, or by two workers at once.

    `results` are those that have just been sent to their system. Owners are told only of the `new` among them.
    """
    by_team = defaultdict(list)
    for pk, team_id in Assessment.objects.filter(pk__in=assessment_ids).values_list("pk", "team"):
        by_team[team_id].append(pk)
    # A transaction for each team: two workers that each held one team's ledger could wait for each other's.
    for team_id, ids in by_team.items():
        with locked(ids) as assessments:
            decisions = [one.decision for one in assessments if one.decision and one.decision.state in STANDING]
            histories = {
                found.revision.assessment_id: found for found in validity.load_standings(decisions, now, past=True)
            }
            prefetch_related_objects(decisions, "signatures")
            checklist = checklists.version_for_drafts(team_id)
            news: list[News] = []  # announced together, which takes a few queries however much there is
            for assessment in assessments:
                if history := histories.get(assessment.pk):
                    news += _tell_of(history.revision, new)
                _refresh(assessment, history, results, checklist, news, now)
            announce(now, *news)


def _refresh(
    assessment: Assessment,
    history: Standing | None,
    results: Sequence[Result],
    checklist: str,
    news: list[News],
    now: datetime,
) -> None:
    working = assessment.working
    causes = _watch(history, results, news, now) if history else []
    if working and working.state == State.IN_REVIEW:
        failures = " ".join(cause.text for cause in _failures(working, results, now))
        if obstacle := failures or obstacle_to_signing(working, now):
            return_to_draft(working, None, "returned", obstacle, now)
        else:
            _note(pin_states([working.pk])[working.pk], now, versions=False)
    if working and working.state == State.DRAFT:
        if working.checklist_version_id != checklist:
            _move(working, checklist, now)
        _mark(working, causes, now)
    if history and causes:
        _reopen(history, causes, checklist, news, now)
    elif history:
        history.revision.save(update_fields=["reminded", "due_at"])


def _failures(revision: Revision, results: Sequence[Result], now: datetime) -> list[Cause]:
    """The causes that these results give against a frozen revision. One that reviewers have had gives none."""
    failing = [result for result in results if grading.assess_result(revision, result).reopens]
    had = Q(known_to=revision) | Q(known_to__assessment=revision.assessment_id, known_to__independent=True)
    known = set(Result.objects.filter(had, pk__in=[result.pk for result in failing]))
    return [grading.cause(revision, result, now) for result in failing if result not in known]


def _tell_of(decision: Revision, results: Collection[Result]) -> list[News]:
    """The news of each poor result that leaves the decision standing."""
    assessment, news = decision.assessment, []
    for result in results:
        situation = Situation(decision.checklist, decision.frozen.content, result.recorded_at)
        found = grading.assess_result(decision, result)
        if found.grade.is_bad and not found.reopens and grading.may_concern(result, situation, assessment.pk):
            event = Event.RESULT_FAILING if found.grade == Grade.FAILING else Event.RESULT_SHORT
            text = f"{assessment.title}: the {grading.title(result)} is {found.grade}: {grading.describe(result)}."
            text += f" It re-opens nothing{found.spared_because and ', since '}{found.spared_because}."
            path = reverse("results", args=[assessment.pk])
            news.append(news_about(decision, event, text, owners(decision), path=path, needs_owner=True))
    return news


def _watch(history: Standing, results: Sequence[Result], news: list[News], now: datetime) -> list[Cause]:
    """Save and return the causes that are new, log pauses, remind the owners if it is time, and set the next look."""
    decision, known = history.revision, {cause.key for cause in history.causes}
    causes = [cause for cause in history.causes if cause.pk is None]
    causes += [cause for cause in _failures(decision, results, now) if cause.key not in known]
    for cause in causes:
        cause.revision, cause.at = decision, now
    Cause.objects.bulk_create(causes)
    _note(history.pins, now)
    news += pauses.log(history)

    ends = [end_of_day(validity.until) for validity in decision.frozen.expiries]
    remind_at = ends[0] - timedelta(decision.checklist.policy.reminder_days)
    if now >= remind_at and not decision.reminded:
        decision.reminded = True
        if decision.state == State.IN_FORCE and not causes:
            validity, assessment = decision.frozen.validity, decision.assessment
            text = f"{assessment.title} is valid until {day(validity.until)} ({validity.reason})."
            change = SharedCause(f"They are valid until {day(validity.until)}.")
            news.append(news_about(decision, Event.EXPIRING, text, owners(decision), change=change, needs_owner=True))
    decision.due_at = min((moment for moment in [remind_at, *ends] if moment > now), default=None)
    return causes


def _note(pins: list[PinState], now: datetime, *, versions: bool = True) -> None:
    """Mark how each source stood as acted on, so that the sweep does not find it again."""
    for pin in pins:
        version = pin.current_id if versions else pin.noted_version_id
        outage = pin.read_at if pin.is_unread(now) else None
        if (pin.noted_version_id, pin.noted_outage) != (version, outage):
            PinnedSource.objects.filter(pk=pin.pk).update(noted_version=version, noted_outage=outage)


def _move(draft: Revision, checklist: str, now: datetime) -> None:
    draft.checklist_version_id = checklist
    draft.save(update_fields=["checklist_version"])
    replace_pin_rows(draft)
    summary = f"Moved revision {draft.number} to version {draft.checklist.version} of the checklist"
    log_change(
        draft.assessment, None, "revision.moved", summary, now, revision=draft.number, checklist_sha256=checklist
    )


def _mark(draft: Revision, causes: list[Cause], now: datetime) -> None:
    """Bring a draft's pins and results up to date, and mark what the decision's new causes make stale in it."""
    content, pins = draft.content, pin_states([draft.pk])[draft.pk]
    changes = update_pins(content) if any(pin.has_changed for pin in pins) else []
    if changes:
        replace_pin_rows(draft)
        pins = pin_states([draft.pk])[draft.pk]
    for question in citations.update(draft, validity.load_situation(draft, now, pins)):
        summary = f"Cleared “{question}”, since another run now counts"
        log_change(draft.assessment, None, "answer.cleared", summary, now, revision=draft.number)
    situation = validity.load_situation(draft, now, pins)
    drop_expired_waivers(content, situation.today)
    gaps = {gap.requirement for gap in evaluate(situation).gaps} if causes else set()
    for cause in causes:
        if cause.after is None:  # the draft may already hold newer evidence than what expired or failed
            mark_stale(content, gaps.intersection(cause.requirements), cause.label)
        elif all(pin.source_id != cause.after.source_id for pin in pins):  # else its own pin has told it, above
            mark_stale(content, cause.requirements, cause.label, cause.since)
    _note(pins, now, versions=False)
    save_draft(draft, now, pins)
    if changes and not causes:
        summary = f"Marked revision {draft.number} stale: {listed(changes).lower()}"
        log_change(draft.assessment, None, "revision.marked", summary, now, revision=draft.number)


def _reopen(history: Standing, causes: list[Cause], checklist: str, news: list[News], now: datetime) -> None:
    decision = history.revision
    assessment, first = decision.assessment, decision.state == State.IN_FORCE
    if first:
        decision.state, decision.reopened_at = State.REOPENED, now
    every = list({cause.key: cause for cause in [*history.causes, *causes]}.values())
    decision.note = ", ".join(dict.fromkeys(cause.label for cause in every))
    decision.save(update_fields=["state", "reopened_at", "note", "reminded", "due_at"])
    if assessment.working is None:
        next_draft(assessment, history.pins, every, checklist, now)
    why = " ".join(cause.text for cause in causes)
    if first:
        text, cause = f"{assessment.title} re-opened. {why}", causes[0]
        change = SharedCause(cause.text, clearing_page(cause.after.source_id) if cause.after else "")
        news.append(
            news_about(decision, Event.REOPENED, text, owners_and_signers(decision), change=change, needs_owner=True)
        )
    elif any(cause.kind == "result" for cause in causes):  # it may have ended an exception
        text, told = f"{assessment.title} has another cause. {why}", owners_and_signers(decision)
        news.append(news_about(decision, Event.RESULT_FAILING, text, told, needs_owner=True))
    action, summary = ("reopened", f"Re-opened. {why}") if first else ("cause_added", f"Another cause. {why}")
    log_change(assessment, None, f"decision.{action}", summary, now, revision=decision.number, sha256=decision.sha256)
