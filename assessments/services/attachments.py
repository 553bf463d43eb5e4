"""Evidence under a draft's questions: attaching it, picking tests in it, and taking it away."""

from collections.abc import Sequence
from datetime import datetime

from assessments.services import results
from assessments.services.citations import attachment_of
from assessments.services.drafts import Draft, edit_draft
from checklists.adverse_evidence import is_failing
from checklists.content import RESULT_KINDS, Attachment, Removal
from evidence.models import Evidence
from fieldkit.documents import Tests
from fieldkit.errors import UserError
from teams.models import Member

MAX_ATTACHMENTS = 500
MAX_CASES = 50
NOUNS = {"drill": "a drill result", "benchmark": "a benchmark run", "injection": "an injection run"}


def attach(member: Member, assessment_id: int, slot: str, evidence: Evidence, now: datetime) -> None:
    """Add evidence under a question. What is there already stays. A result is recorded even if there is no draft."""
    if evidence.team_id != member.team_id:
        raise UserError("That evidence is not in your team's library.")
    if slot in RESULT_KINDS and evidence.kind != slot:
        raise UserError(
            f"{evidence.name} is not {NOUNS[slot]} that Readygate can read ({evidence.summary}). "
            "It is kept in the team's evidence. Use the template, or enter the result by form."
        )
    if evidence.kind in RESULT_KINDS:  # even as proof of something else
        results.record_results(member, assessment_id, evidence, now)
    if slot in RESULT_KINDS:
        return
    new = attachment_of(evidence, slot, member.pk)
    with edit_draft(member, assessment_id, now) as draft:
        content = draft.content
        question = draft.revision.checklist.questions.get(slot)
        if question is None or not question.proof:
            raise UserError("That evidence cannot be attached here.")
        if any(attachment.mark == new.mark for attachment in content.attached(slot)):
            return
        if len(content.attachments) >= MAX_ATTACHMENTS:
            raise UserError(f"A revision holds {MAX_ATTACHMENTS} attachments at most.")
        content.removed = [
            removal
            for removal in content.removed
            if (removal.attachment.slot, removal.attachment.mark) != (slot, new.mark)
        ]
        content.attachments.append(new)
        draft.log("evidence.attached", f"Attached {new.name} ({new.summary})", sha256=new.sha256)


def detach(member: Member, assessment_id: int, slot: str, evidence_id: int, now: datetime, reason: str = "") -> None:
    """Take evidence out of the draft. It stays in the library, and if it was failing the reviewer is told.

    A result of this model is set aside, which needs the `reason`.
    """
    if slot in RESULT_KINDS:
        results.withdraw(member, assessment_id, slot, evidence_id, reason, now)
        return
    with edit_draft(member, assessment_id, now) as draft:
        attachment = draft.attachment(slot, evidence_id)
        failing = is_failing(draft.situation(), attachment)
        draft.content.removed.append(Removal(attachment=attachment, failing=failing, by=member.pk))
        draft.content.attachments.remove(attachment)
        draft.log("evidence.removed", f"Removed {attachment.name} ({attachment.summary})", sha256=attachment.sha256)


def pick_cases(
    member: Member, assessment_id: int, slot: str, evidence: Evidence, cases: Sequence[str], now: datetime
) -> None:
    """Name the passing tests that show the point. That they do is the lead's word."""
    with edit_draft(member, assessment_id, now) as draft:
        _set_cases(draft, draft.attachment(slot, evidence.pk), evidence, cases, member)


def pick_first_cases(
    member: Member, assessment_id: int, slot: str, evidence: Evidence, cases: Sequence[str], now: datetime
) -> None:
    """`pick_cases` in whichever copy of the file is attached, unless someone has picked tests in it already."""
    with edit_draft(member, assessment_id, now) as draft:
        for attachment in draft.content.attached(slot):
            if attachment.sha256 == evidence.sha256 and not attachment.cases:
                _set_cases(draft, attachment, evidence, cases, member)


def _set_cases(draft: Draft, attachment: Attachment, evidence: Evidence, cases: Sequence[str], member: Member) -> None:
    report = evidence.reading
    if not isinstance(report, Tests) or not set(cases) <= set(report.passing):
        raise UserError("Pick from the report's passing tests.")
    if len(set(cases)) > MAX_CASES:
        raise UserError(f"Pick the {MAX_CASES} tests, at most, that show the point.")
    attachment.cases = sorted(set(cases))
    attachment.by = sorted({*attachment.by, member.pk})
    summary = f"Picked {len(attachment.cases)} of the tests in {attachment.name}"
    draft.log("evidence.explained", summary, sha256=attachment.sha256, slot=attachment.slot)
