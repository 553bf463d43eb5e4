"""Recording a system's results, whatever state its revisions are in, and setting them aside."""

from collections.abc import Collection
from datetime import UTC, date, datetime

from django.db.models import QuerySet

from assessments import bearing, citations, reopening, ties
from assessments.changing import Refusal, end_of, given, record, system_locked_by
from assessments.drafting import Draft, editing
from assessments.models import Assessment, Result, State
from checklists import model_ids
from checklists.content import Attachment
from checklists.situation import Situation
from evidence.models import Evidence
from formats.documents import Drill
from formats.wording import day
from teams.models import Member, Role

MAX_REASON = 4_000


def record_results(member: Member, assessment_id: int, evidence: Evidence, now: datetime) -> list[Result]:
    """Record a file's runs or drill against the assessment's system, and return them.

    In the same transaction its draft cites the file, and each of the system's assessments acts on what it says: a
    failing result re-opens a decision or returns a revision to draft. A result that is already known is not recorded
    again, and one that was set aside stays so.
    """
    if evidence.team_id != member.team_id:
        raise Refusal("That evidence is not in your team's library.")
    with system_locked_by(member, assessment_id, Role.LEAD) as (assessment, others):
        results, new = _store(member, assessment, others, evidence, now)
        if assessment.working_state == State.DRAFT and not all(result.set_aside_by_id for result in results):
            with editing(member, assessment_id, now) as draft:
                _cite(draft, citations.attachment_of(evidence, evidence.kind, member.pk))
        reopening.refresh([assessment_id, *(other.pk for other in others)], now, results=results, new=new)
        return results


def stored_for(assessment: Assessment, evidence: Evidence) -> QuerySet[Result]:
    """The system's results that a file holds."""
    fingerprints = [fingerprint for fingerprint, _ in ties.results_in(evidence.reading)]
    return assessment.system.results.filter(fingerprint__in=fingerprints).order_by("pk")


def _store(
    member: Member, assessment: Assessment, others: list[Assessment], evidence: Evidence, now: datetime
) -> tuple[list[Result], list[Result]]:
    """The file's results, and those of them that are new."""
    results, new = {result.fingerprint: result for result in stored_for(assessment, evidence)}, []
    own, rest = _live(assessment, now), [_live(other, now) for other in others]
    for position, (fingerprint, figures) in enumerate(ties.results_in(evidence.reading)):
        if fingerprint in results:
            continue
        result = results[fingerprint] = Result(
            system=assessment.system,
            fingerprint=fingerprint,
            kind=evidence.kind,
            figures_json=figures.model_dump_json(),
            evidence=evidence,
            position=position,
            counts_from=figures.ran_at or now,
            sent_to=assessment,
            recorded_by=member,
            recorded_at=now,
        )
        if not isinstance(figures, Drill):
            result.model = figures.model or ""
            ties.tie_new(result, own, rest)
        result.save()
        new.append(result)
    if new:
        summary = f"Recorded {evidence.name} ({evidence.summary})"
        record(assessment, member, "result.recorded", summary, now, sha256=evidence.sha256)
    return list(results.values()), new


def _live(assessment: Assessment, now: datetime) -> list[Situation]:
    """Its live revisions. A new run gets the build of the first: the draft's, or else the signed one."""
    working, decision = assessment.working, assessment.decision
    revisions = [working, decision] if assessment.working_state == State.DRAFT else [decision, working]
    return [
        Situation(revision.checklist, revision.frozen.content if revision.sha256 else revision.content, now)
        for revision in revisions
        if revision
    ]


def _cite(draft: Draft, new: Attachment) -> None:
    """Attach the file, unless the draft holds one that says the same."""
    for held in draft.content.attached(new.slot):
        same = held.results == new.results and held.runs == new.runs and (new.entered or not held.entered)
        if same or held.mark == new.mark:
            return
    draft.content.attachments.append(new)
    draft.did("evidence.attached", f"Attached {new.name} ({new.summary})", sha256=new.sha256)


def bring_back(member: Member, assessment_id: int, result_id: int, now: datetime) -> None:
    """Let a result that was set aside count again."""
    with system_locked_by(member, assessment_id, Role.LEAD) as (assessment, others):
        result = assessment.system.results.filter(pk=result_id).exclude(set_aside_by=None).first()
        if result is None:
            raise Refusal("That result is not set aside.")
        result.set_aside_by, result.set_aside_reason = None, ""
        result.save(update_fields=["set_aside_by", "set_aside_reason"])
        summary = f"Brought back the {bearing.title(result)}"
        if assessment.working_state == State.DRAFT:
            with editing(member, assessment_id, now) as draft:
                draft.did("result.restored", summary)
        else:
            record(assessment, member, "result.restored", summary, now)
        reopening.refresh([assessment_id, *(other.pk for other in others)], now)


def set_aside(member: Member, assessment_id: int, result_ids: Collection[int], reason: str, now: datetime) -> None:
    """Stop results counting in the system's drafts. Reviewers are shown them, and no gate opens."""
    reason = given(reason, "Say why you set it aside. The reviewer reads this.", MAX_REASON)
    with system_locked_by(member, assessment_id, Role.LEAD) as (assessment, others):
        results = list(assessment.system.results.filter(pk__in=result_ids))
        if not results:
            raise Refusal("That result is not one of this system's.")
        for result in results:
            if result.set_aside_by:
                raise Refusal(f"{result.set_aside_by.name} has already set it aside: {result.set_aside_reason}")
            result.set_aside_by, result.set_aside_reason = member, reason
            result.save(update_fields=["set_aside_by", "set_aside_reason"])
            summary = f"Set aside the {bearing.title(result)} ({bearing.describe(result)}): {reason}"
            record(assessment, member, "result.set_aside", summary, now, sha256=result.evidence.sha256)
        for each in (assessment, *others):
            each.newly_set_aside.add(*results)
        reopening.refresh([assessment_id, *(other.pk for other in others)], now)


def withdraw(member: Member, assessment_id: int, slot: str, evidence_id: int, reason: str, now: datetime) -> None:
    """Take a result file out of a draft. Its results are set aside if they are this model's, which needs a reason."""
    with system_locked_by(member, assessment_id, Role.LEAD) as (assessment, _):
        with editing(member, assessment_id, now) as draft:
            held, situation = draft.attachment(slot, evidence_id), draft.situation()
            cited = assessment.system.results.filter(fingerprint__in=[held.result] if held.result else held.results)
            own = [result.pk for result in cited if ties.is_about(result, situation)]
            if not own:
                draft.content.attachments.remove(held)
                draft.did("evidence.removed", f"Removed {held.name} ({held.summary})", sha256=held.sha256)
        if own:
            set_aside(member, assessment_id, own, reason, now)


def explain_run(
    member: Member,
    assessment_id: int,
    slot: str,
    evidence_id: int,
    now: datetime,
    *,
    chosen: int | None = None,
    is_snapshot: bool = False,
    ran_on: date | None = None,
) -> None:
    """Say what a file does not: which of its runs counts, that its model is the pinned snapshot, when it ran."""
    with system_locked_by(member, assessment_id, Role.LEAD) as (assessment, others):
        with editing(member, assessment_id, now) as draft:
            held, snapshot = draft.attachment(slot, evidence_id), draft.content.snapshot
            if len(held.runs) > 1 and chosen is not None and 0 <= chosen < len(held.runs) and chosen != held.chosen:
                held.chosen, held.tool_set = chosen, ""
            run = held.run
            if run is None:
                raise Refusal("Choose the run that counts.")
            result = assessment.system.results.get(fingerprint=held.result)
            attests = is_snapshot and run.model != snapshot
            newly_tied = attests and _tie_to_snapshot(result, draft)
            held.stands_for = snapshot if attests else ""
            if run.ran_at is None:
                held.ran_on = ran_on
                _date(result, draft, ran_on)
            held.by = sorted({*held.by, member.pk})
            said = f"Said that {held.name} holds a run of {held.stands_for or run.model or 'an unnamed model'}"
            dated = f", made on {day(held.ran_on)}" if held.ran_on else ""
            draft.did("evidence.explained", said + dated, sha256=held.sha256)
        if newly_tied:
            reopening.refresh([assessment_id, *(other.pk for other in others)], now, results=[result], new=[result])


def _tie_to_snapshot(result: Result, draft: Draft) -> bool:
    """Take the lead's word for which snapshot a run used, unless that is known. Returns whether it was not."""
    snapshot = draft.content.snapshot
    meant = result.snapshot or ties.snapshot_at(draft.content, result.counts_from) or snapshot
    if meant != snapshot or model_ids.plainly_differ(result.model, snapshot):
        raise Refusal(f"This run was made on another snapshot. Repeat it on {snapshot}.")
    if result.snapshot:
        return False
    result.snapshot = snapshot
    result.save(update_fields=["snapshot"])
    return True


def _date(result: Result, draft: Draft, ran_on: date | None) -> None:
    """An undated run has the prices of its arrival until a lead gives it an earlier day."""
    if ran_on is None:
        return
    arrived = result.recorded_at.astimezone(UTC).date()
    if ran_on > arrived:
        future = ran_on > draft.situation().today
        raise Refusal("A run cannot be dated in the future." if future else f"This run arrived on {day(arrived)}.")
    if ran_on < arrived:
        result.prices = ties.prices_at(draft.content, end_of(ran_on))
        result.save(update_fields=["prices"])
