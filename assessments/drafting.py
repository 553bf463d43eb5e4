"""Opening a draft for one edit, and storing it with the rule run again."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from pydantic_core import to_json

from assessments import citations, standing
from assessments.causes import PinState
from assessments.changing import Refusal, end_of, locked_by, record
from assessments.models import Assessment, Reliance, Revision, State
from checklists.content import RESULT_KINDS, Attachment, Content
from checklists.progress import squares
from checklists.rule import Verdict, evaluate
from checklists.situation import Situation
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

    def attachment(self, slot: str, evidence_id: int) -> Attachment:
        for attachment in self.content.attached(slot) if slot != "tools" else []:
            if attachment.evidence == evidence_id:
                return attachment
        raise Refusal("That evidence is no longer attached here.")

    def did(self, action: str, summary: str, **data: str) -> None:
        self.deeds.append((action, summary, data))


@contextmanager
def editing(member: Member, assessment_id: int, now: datetime) -> Iterator[Draft]:
    """One edit in one transaction. Nothing is written unless the edit says that it did something."""
    with locked_by(member, assessment_id, Role.LEAD) as assessment:
        draft = Draft(working_draft(assessment), now)
        content = draft.content
        if any(held.slot in RESULT_KINDS and not held.results for held in content.attachments):
            citations.update(draft.revision, draft.situation())  # upgraded, and not yet seen by the worker
        before = draft.situation()
        offered, runs, inputs = before.offered, citations.counted_runs(before), citations.inputs(before)
        pinned = _pinned(content)
        yield draft
        if draft.deeds:
            content.editors = sorted({*content.editors, member.pk})
            after = draft.situation()
            if offered != after.offered and any(held.tool_set for held in content.attachments):
                content.tools_changed_at = now
            if inputs != citations.inputs(after):
                for question in citations.update(draft.revision, after, runs):
                    draft.did("answer.cleared", f"Cleared “{question}”, since another run now counts")
            if pinned != _pinned(content):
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


def store(revision: Revision, now: datetime, pins: list[PinState] | None = None) -> tuple[Situation, Verdict]:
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
    """Make the pin rows say what the content says."""
    revision.reliances.all().delete()
    add_pin_rows(revision)


def add_pin_rows(revision: Revision) -> None:
    patience = timedelta(hours=revision.checklist.policy.unread_hours)
    Reliance.objects.bulk_create(
        Reliance(
            revision=revision,
            key=key,
            source_id=pin.source,
            version_id=pin.version,
            noted_version_id=pin.version,
            patience=patience,
        )
        for key, pin in revision.content.pins.items()
    )


def _pinned(content: Content) -> dict[str, int]:
    return {key: pin.version for key, pin in content.pins.items()}
