"""Waiving a gap, for the whole system or for any number of tools."""

from collections.abc import Collection
from datetime import date, datetime, timedelta

from assessments.services import validity
from assessments.services.drafts import edit_draft
from assessments.services.validation import required_text
from checklists.content import Waiver
from checklists.rule import evaluate
from fieldkit.errors import UserError
from fieldkit.wording import day, listed
from teams.models import Member


def waive(member: Member, assessment_id: int, result_id: str, reason: str, expires: date, now: datetime) -> None:
    waive_together(member, assessment_id, [result_id], reason, expires, now)


def waive_together(
    member: Member, assessment_id: int, result_ids: Collection[str], reason: str, expires: date, now: datetime
) -> None:
    """Waive one check's gaps with one reason: all, or none if one is refused.

    Each tool's waiver is stored apart, so that a change to one tool ends only its own.
    """
    with edit_draft(member, assessment_id, now) as draft:
        situation = validity.load_situation(draft.revision, now)
        wanted = set(result_ids)
        gaps = [gap for gap in evaluate(situation).gaps if gap.id in wanted]
        if len(gaps) < len(wanted):
            raise UserError("That check is no longer a gap, so there is nothing to waive.")
        if len({gap.check for gap in gaps}) != 1:
            raise UserError("A waiver covers one check.")
        first = gaps[0]
        if situation.checklist.numbered[first.requirement].group == "foundation":
            raise UserError("A Foundation check cannot be waived.")
        reason = required_text(reason, "A waiver needs a reason.")
        latest = situation.today + timedelta(situation.policy.waiver_days)
        if not situation.today < expires <= latest:
            raise UserError(
                f"A waiver must expire after today and within {situation.policy.waiver_days} days, by {day(latest)}."
            )
        waiver = Waiver(requirement=first.requirement, reason=reason, expires=expires, by=member.pk)
        draft.content.waivers |= {gap.id: waiver for gap in gaps}
        about = f" for {listed([gap.tool for gap in gaps], len(gaps))}" if first.tool else ""
        check = first.id if len(gaps) == 1 else first.check
        draft.log("waiver.added", f"Waived “{first.title}”{about} until {day(expires)}", check=check)


def withdraw_waivers(member: Member, assessment_id: int, result_ids: Collection[str], now: datetime) -> None:
    with edit_draft(member, assessment_id, now) as draft:
        for result_id in result_ids:
            if waiver := draft.content.waivers.pop(result_id, None):
                draft.log("waiver.removed", f"Withdrew a waiver in requirement {waiver.requirement}", check=result_id)
