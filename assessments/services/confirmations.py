"""Confirming that stale requirements still hold."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from assessments.services.conflicts import etag
from assessments.services.drafts import edit_draft
from assessments.services.validation import required_text
from checklists.checklist import Requirement
from checklists.checks.runs import build_change, is_stale_for_build
from checklists.content import Attachment, Confirmation
from checklists.situation import Situation
from fieldkit.errors import UserError
from fieldkit.wording import listed
from teams.models import Member


def _runs_on_other_builds(situation: Situation, requirement: Requirement) -> list[Attachment]:
    if not situation.tools_known:  # nobody can confirm a run against tools that are still to be confirmed
        return []
    runs = (situation.latest(question.id) for question in requirement.questions if question.type == "result")
    return [run for run in runs if run and is_stale_for_build(situation, run)]


def stale_requirements(situation: Situation) -> dict[int, list[str]]:
    """Each requirement that a confirmation would clear, with its causes."""
    stale = {}
    for requirement in situation.checklist.requirements:
        build = [build_change(situation)] if _runs_on_other_builds(situation, requirement) else []
        if causes := situation.stale_reasons(requirement) + build:
            stale[requirement.number] = causes
    return stale


def staleness_etag(situation: Situation) -> str:
    """Covers the changes that a lead was shown, so that a later one is not confirmed unseen."""
    causes = sorted({cause for staleness in situation.content.stale.values() for cause in staleness.causes})
    return etag([{key: pin.version for key, pin in situation.content.pins.items()}, situation.build, causes])


def confirm(
    member: Member,
    assessment_id: int,
    requirements: Iterable[int],
    reason: str,
    seen: str,
    now: datetime,
    again: Mapping[int, list[str]] | None = None,
) -> None:
    """Say why stale requirements still hold. This clears staleness only: a check that fails goes on failing.

    `again` has the causes of requirements that take the reason even if they are no longer stale.
    """
    with edit_draft(member, assessment_id, now) as draft:
        reason = required_text(reason, "Say why the change does no harm.")
        situation, content = draft.situation(), draft.content
        stale, wanted = {**(again or {}), **stale_requirements(situation)}, set(requirements)
        numbers = sorted(wanted & set(stale))
        others = [content.confirmed[number].reason for number in sorted(wanted & set(content.confirmed))]
        if not numbers and others and reason not in others:
            raise UserError(f"Your reason was not saved, since it is already confirmed with this one: {others[0]}")
        if numbers and seen != staleness_etag(situation):
            raise UserError("Something else changed since you opened this page. Read it, then confirm again.")
        for number in numbers:
            for run in _runs_on_other_builds(situation, situation.checklist.numbered[number]):
                run.tool_set = situation.build
                run.predates_tools = False
            content.stale.pop(number, None)
            earlier = content.confirmed[number].causes if number in content.confirmed else []
            causes = list(dict.fromkeys([*earlier, *stale[number]]))
            content.confirmed[number] = Confirmation(causes=causes, reason=reason, by=member.pk)
        if numbers:
            which = f"requirement{'s' if len(numbers) > 1 else ''} {listed([str(n) for n in numbers], 10)}"
            draft.log("requirement.confirmed", f"Confirmed {which}")
