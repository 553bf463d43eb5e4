"""Evidence under a draft's questions: attaching it, choosing within it, and taking it away."""

from collections.abc import Sequence
from datetime import date, datetime

from assessments import reopening
from assessments.changing import Refusal
from assessments.drafting import Draft, editing
from checklists import model_ids
from checklists.content import Attachment, Exhibit, Removal
from checklists.removal import is_failing
from evidence.models import Evidence
from formats.documents import Benchmark, Drill, Injection, Tests, Tools
from formats.wording import day
from teams.models import Member

MOST_ATTACHMENTS = 500
MOST_CASES = 50
NOUNS = {"drill": "a drill result", "benchmark": "a benchmark run", "injection": "an injection run"}


def _exhibit(evidence: Evidence) -> Exhibit:
    return Exhibit(
        evidence=evidence.pk, name=evidence.name, sha256=evidence.sha256, url=evidence.url, summary=evidence.summary
    )


def attachment_of(evidence: Evidence, slot: str, member: Member) -> Attachment:
    """The evidence with its reading copied in, so that a signed revision keeps the reading that was signed."""
    if evidence.team_id != member.team_id:
        raise Refusal("That evidence is not in your team's library.")
    attachment = Attachment(
        **dict(_exhibit(evidence)),
        slot=slot,
        by=sorted({evidence.added_by_id, member.pk, (evidence.proof or evidence).added_by_id}),
        entered=evidence.entered,
        proof=_exhibit(evidence.proof) if evidence.proof else None,
    )
    match evidence.reading:
        case Tools(complete=complete, tools=tools) if slot == "tools":
            attachment.complete, attachment.tool_names = complete, [tool.name for tool in tools]
        case Tests(counts=counts):
            attachment.tests = counts
        case Drill() as drill:
            attachment.drill = drill
        case Benchmark(runs=benchmarks) if slot == "benchmark":
            attachment.benchmarks = list(benchmarks)
        case Injection(runs=injections) if slot == "injection":
            attachment.injections = list(injections)
    return attachment


def attach(member: Member, assessment_id: int, slot: str, evidence: Evidence, now: datetime) -> None:
    """Add evidence under a question. What is there already stays."""
    new = attachment_of(evidence, slot, member)
    with editing(member, assessment_id, now) as draft:
        content, question = draft.content, draft.revision.checklist.questions.get(slot)
        if question is None or not (question.proof or question.type == "result"):
            raise Refusal("That evidence cannot be attached here.")
        if question.type == "result" and not (new.runs or (new.drill and slot == "drill")):
            raise Refusal(
                f"{evidence.name} is not {NOUNS[slot]} that Readygate can read ({evidence.summary}). "
                "It is kept in the team's evidence. Use the template, or enter the result by form."
            )
        if any(held.mark == new.mark for held in content.attached(slot)):
            return
        if len(content.attachments) >= MOST_ATTACHMENTS:
            raise Refusal(f"A revision holds {MOST_ATTACHMENTS} attachments at most.")
        # A run that is taken away and put back is still the same run, made with the same tools, model and prices.
        back = [gone for gone in content.removed if (gone.attachment.slot, gone.attachment.mark) == (slot, new.mark)]
        for removal in back:
            content.removed.remove(removal)
            was = removal.attachment
            new.tool_set, new.prices, new.resolved_to = was.tool_set, was.prices, was.resolved_to
        content.attachments.append(new)
        draft.did("evidence.attached", f"Attached {new.name} ({new.summary})", sha256=new.sha256)
    if slot == "drill" and new.disproves:
        # Not left to the worker: a failed drill could be taken away again before it looked.
        reopening.refresh_system(draft.revision.assessment.system_id, now)


def detach(member: Member, assessment_id: int, slot: str, evidence_id: int, now: datetime) -> None:
    """Take evidence out of the draft. It stays in the library, and if it was failing the reviewer is told."""
    with editing(member, assessment_id, now) as draft:
        attachment = _held(draft, slot, evidence_id)
        failing = is_failing(draft.situation(), attachment)
        draft.content.removed.append(Removal(attachment=attachment, failing=failing, by=member.pk))
        draft.content.attachments.remove(attachment)
        draft.did("evidence.removed", f"Removed {attachment.name} ({attachment.summary})", sha256=attachment.sha256)
    if slot == "drill":  # the system's other drafts may have counted it
        reopening.refresh_system(draft.revision.assessment.system_id, now)


def _held(draft: Draft, slot: str, evidence_id: int) -> Attachment:
    for attachment in draft.content.attached(slot) if slot != "tools" else []:
        if attachment.evidence == evidence_id:
            return attachment
    raise Refusal("That evidence is no longer attached here.")


def pick_cases(
    member: Member, assessment_id: int, slot: str, evidence: Evidence, cases: Sequence[str], now: datetime
) -> None:
    """Name the passing tests that show the point, which makes the proof measured."""
    report = evidence.reading
    if not isinstance(report, Tests) or not set(cases) <= set(report.passing):
        raise Refusal("Pick from the report's passing tests.")
    if len(set(cases)) > MOST_CASES:
        raise Refusal(f"Pick the {MOST_CASES} tests, at most, that show the point.")
    with editing(member, assessment_id, now) as draft:
        attachment = _held(draft, slot, evidence.pk)
        attachment.cases, attachment.by = sorted(set(cases)), sorted({*attachment.by, member.pk})
        draft.did("evidence.explained", f"Picked {len(attachment.cases)} of the tests in {attachment.name}")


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
    with editing(member, assessment_id, now) as draft:
        attachment, snapshot = _held(draft, slot, evidence_id), draft.content.snapshot
        if len(attachment.runs) > 1 and chosen is not None and 0 <= chosen < len(attachment.runs):
            if chosen != attachment.chosen:
                attachment.stands_for = ""
            attachment.chosen = chosen
        run = attachment.run
        if run is None:
            raise Refusal("Choose the run that counts.")
        if is_snapshot and run.model != snapshot:
            if attachment.resolved_to not in ("", snapshot) or model_ids.plainly_differ(run.model or "", snapshot):
                raise Refusal(f"This run was made on another snapshot. Repeat it on {snapshot}.")
            attachment.stands_for = snapshot
        else:
            attachment.stands_for = ""
        if run.ran_at is None:
            if ran_on and ran_on > draft.situation().today:
                raise Refusal("A run cannot be dated in the future.")
            attachment.ran_on = ran_on
        attachment.by = sorted({*attachment.by, member.pk})
        said = f"Said that {attachment.name} holds a run of {attachment.stands_for or run.model or 'an unnamed model'}"
        dated = f", made on {day(attachment.ran_on)}" if attachment.ran_on else ""
        draft.did("evidence.explained", said + dated, sha256=attachment.sha256)
