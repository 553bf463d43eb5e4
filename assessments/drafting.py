"""Opening a draft for one edit, and storing it with the rule run again."""

import hashlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.db.models import Q
from pydantic_core import to_json

from assessments import standing
from assessments.changing import Refusal, end_of, locked_by, record
from assessments.models import Assessment, Reliance, Revision, State, SystemDrill
from checklists.content import Content
from checklists.progress import squares
from checklists.rule import Verdict, evaluate
from checklists.situation import Situation, ran_at
from teams.models import Member, Role


class Conflict(Refusal):
    """Someone else changed the same thing first."""

    def __init__(self, theirs: str, by: int | None, token: str) -> None:
        member = Member.objects.select_related("user").filter(pk=by).first() if by else None
        self.who, self.theirs, self.token = member.name if member else "Someone", theirs, token
        super().__init__(f"{self.who} changed this while you were editing, to: {theirs or '(nothing)'}")


def token(value: object) -> str:
    """Stands for a value as someone saw it. An edit sends it back, so that a stale one cannot win unseen."""
    return hashlib.sha256(to_json(value)).hexdigest()[:16]


@dataclass
class Draft:
    """A draft under its lock. Change `content`, and say what was done with `did`."""

    revision: Revision
    now: datetime
    deeds: list[tuple[str, str, dict[str, str]]] = field(default_factory=list)
    judged: tuple[Situation, Verdict] | None = None  # once the edit is stored

    @property
    def content(self) -> Content:
        return self.revision.content

    def situation(self) -> Situation:
        """The content as it is now, without the outside world."""
        return Situation(self.revision.checklist, self.content, self.now)

    def did(self, action: str, summary: str, **data: str) -> None:
        self.deeds.append((action, summary, data))


@contextmanager
def editing(member: Member, assessment_id: int, now: datetime) -> Iterator[Draft]:
    """One edit in one transaction. Nothing is written unless the edit says that it did something."""
    with locked_by(member, assessment_id, Role.LEAD) as assessment:
        draft = Draft(working_draft(assessment), now)
        before = draft.situation()
        runs, rows = _counted_runs(before), _rows(draft.content)
        yield draft
        if draft.deeds:
            _follow_runs(draft, runs)
            if rows != _rows(draft.content):
                index(draft.revision)
            draft.judged = store(draft.revision, now)
        for action, summary, data in draft.deeds:
            record(assessment, member, action, summary, now, revision=draft.revision.number, **data)


def working_draft(assessment: Assessment) -> Revision:
    if assessment.working is None:
        raise Refusal("This revision is signed and cannot change. Start a new revision.")
    if assessment.working.state != State.DRAFT:
        raise Refusal("This revision is in review and cannot change. Withdraw it to edit it.")
    return assessment.working


def store(revision: Revision, now: datetime, pins: list[Reliance] | None = None) -> tuple[Situation, Verdict]:
    """Save a draft's content, with what lists show of it."""
    at = standing.situation(revision, now, pins)
    verdict = summarise(revision, at)
    revision.save(update_fields=["content_json", "ceiling", "squares", "due_at"])
    return at, verdict


def summarise(revision: Revision, at: Situation) -> Verdict:
    verdict = evaluate(at)
    revision.content_json = revision.content.model_dump_json(exclude_defaults=True)
    revision.ceiling, revision.squares = verdict.ceiling, squares(at.checklist, verdict)
    revision.due_at = min((end_of(result.expires) for result in verdict.results if result.expires), default=None)
    return verdict


def index(revision: Revision) -> None:
    """Make the pin and drill rows say what the content says. A failed drill stays: only a newer one answers it."""
    announced = SystemDrill.objects.filter(system=revision.assessment.system_id, announced=True)
    known = set(announced.values_list("evidence", flat=True))
    revision.reliances.all().delete()
    held = [drill.evidence for drill in revision.content.attached("drill")]
    revision.drills.filter(Q(passed=True) | Q(evidence__in=held)).delete()
    add_rows(revision, known)


def add_rows(revision: Revision, known_drills: Collection[int]) -> None:
    """Write a revision's pin and drill rows. The system's assessments have heard of the drills that are known."""
    content, patience = revision.content, timedelta(hours=revision.checklist.policy.unread_hours)
    Reliance.objects.bulk_create(
        Reliance(
            revision=revision,
            key=key,
            source_id=pin.source,
            version_id=pin.version,
            noted_version_id=pin.version,
            patience=patience,
        )
        for key, pin in content.pins.items()
    )
    SystemDrill.objects.bulk_create(
        SystemDrill(
            system_id=revision.assessment.system_id,
            revision=revision,
            evidence_id=drill.evidence,
            ran_at=ran_at(drill),
            passed=not drill.disproves,
            announced=drill.evidence in known_drills,
            attachment_json=drill.model_dump_json(),
        )
        for drill in content.attached("drill")
    )


def _rows(content: Content) -> object:
    return {key: pin.version for key, pin in content.pins.items()}, [a.evidence for a in content.attached("drill")]


def _counted_runs(at: Situation) -> dict[str, tuple[str, int | None]]:
    latest = {slot: at.latest(slot) for slot in ("benchmark", "injection")}
    return {slot: (run.mark, run.chosen) for slot, run in latest.items() if run and run.run}


def _follow_runs(draft: Draft, before: dict[str, tuple[str, int | None]]) -> None:
    """Tie new runs to today's tools, snapshot and prices, and clear answers about a run that no longer counts."""
    at = draft.situation()
    resolved = "" if at.content.snapshot == at.content.model else at.content.snapshot
    for attachment in draft.content.attachments:
        if attachment.runs:
            attachment.tool_set = attachment.tool_set or at.tool_set
            attachment.resolved_to = attachment.resolved_to or resolved
            attachment.prices = attachment.prices or draft.content.prices
    after = _counted_runs(at)
    for question in at.checklist.questions.values():
        displaced = question.about in before and before[question.about] != after.get(question.about)
        if displaced and question.id in draft.content.answers:
            del draft.content.answers[question.id]
            draft.did("answer.cleared", f"Cleared “{question.text}”, since another run now counts")
