"""The two ways to close a gap without new evidence: a waiver, and confirming what went stale."""

from datetime import date, datetime, timedelta

from assessments.services import validity
from assessments.services.drafts import edit_draft
from assessments.services.validation import required_text
from checklists.content import Waiver
from checklists.rule import evaluate
from fieldkit.errors import UserError
from fieldkit.wording import day
from teams.models import Member


def waive(member: Member, assessment_id: int, result_id: str, reason: str, expires: date, now: datetime) -> None:
    with edit_draft(member, assessment_id, now) as draft:
        situation = validity.load_situation(draft.revision, now)
        result = evaluate(situation).result(result_id)
        if result is None or not result.is_gap:
            raise UserError("That check is no longer a gap, so there is nothing to waive.")
        if situation.checklist.numbered[result.requirement].group == "foundation":
            raise UserError("A Foundation check cannot be waived.")
        reason = required_text(reason, "A waiver needs a reason.")
        latest = situation.today + timedelta(situation.policy.waiver_days)
        if not situation.today < expires <= latest:
            raise UserError(
                f"A waiver must expire after today and within {situation.policy.waiver_days} days, by {day(latest)}."
            )
        draft.content.waivers[result_id] = Waiver(
            requirement=result.requirement, reason=reason, expires=expires, by=member.pk
        )
        about = f" for {result.tool}" if result.tool else ""
        draft.log("waiver.added", f"Waived “{result.title}”{about} until {day(expires)}", check=result_id)


def withdraw_waiver(member: Member, assessment_id: int, result_id: str, now: datetime) -> None:
    with edit_draft(member, assessment_id, now) as draft:
        if waiver := draft.content.waivers.pop(result_id, None):
            draft.log("waiver.removed", f"Withdrew a waiver in requirement {waiver.requirement}", check=result_id)
