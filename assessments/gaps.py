"""The two ways to close a gap without new evidence: a waiver, and confirming what went stale."""

from collections.abc import Iterable
from datetime import date, datetime, timedelta

from assessments import standing
from assessments.changing import Refusal, given
from assessments.drafting import editing, token
from checklists.checklist import Requirement
from checklists.checks.runs import TOOLS_CHANGED, is_stale_for_tools
from checklists.content import Attachment, Confirmation, Waiver
from checklists.rule import evaluate
from checklists.situation import Situation
from formats.wording import day, listed
from teams.models import Member


def waive(member: Member, assessment_id: int, result_id: str, reason: str, expires: date, now: datetime) -> None:
    with editing(member, assessment_id, now) as draft:
        at = standing.situation(draft.revision, now)
        result = evaluate(at).result(result_id)
        if result is None or not result.is_gap:
            raise Refusal("That check is no longer a gap, so there is nothing to waive.")
        if at.checklist.numbered[result.requirement].group == "foundation":
            raise Refusal("A Foundation check cannot be waived.")
        reason = given(reason, "A waiver needs a reason.")
        latest = at.today + timedelta(at.policy.waiver_days)
        if not at.today < expires <= latest:
            raise Refusal(
                f"A waiver must expire after today and within {at.policy.waiver_days} days, by {day(latest)}."
            )
        draft.content.waivers[result_id] = Waiver(
            requirement=result.requirement, reason=reason, expires=expires, by=member.pk
        )
        about = f" for {result.tool}" if result.tool else ""
        draft.did("waiver.added", f"Waived “{result.title}”{about} until {day(expires)}", check=result_id)


def withdraw_waiver(member: Member, assessment_id: int, result_id: str, now: datetime) -> None:
    with editing(member, assessment_id, now) as draft:
        if waiver := draft.content.waivers.pop(result_id, None):
            draft.did("waiver.removed", f"Withdrew a waiver in requirement {waiver.requirement}", check=result_id)


def _runs_with_other_tools(at: Situation, requirement: Requirement) -> list[Attachment]:
    if not at.tools_known:  # nobody can confirm a run against tools that are still to be confirmed
        return []
    runs = (at.latest(question.id) for question in requirement.questions if question.type == "result")
    return [run for run in runs if run and is_stale_for_tools(at, run)]


def stale_requirements(at: Situation) -> dict[int, list[str]]:
    """Each requirement that a confirmation would clear, with its causes."""
    found = {}
    for requirement in at.checklist.requirements:
        tools = [TOOLS_CHANGED] if _runs_with_other_tools(at, requirement) else []
        if causes := at.stale_causes(requirement) + tools:
            found[requirement.number] = causes
    return found


def staleness_token(at: Situation) -> str:
    """Stands for the changes that a lead was shown, so that a later one is not confirmed unseen."""
    causes = sorted({cause for staleness in at.content.stale.values() for cause in staleness.causes})
    return token([{key: pin.version for key, pin in at.content.pins.items()}, at.tool_set, causes])


def confirm(
    member: Member, assessment_id: int, requirements: Iterable[int], reason: str, seen: str, now: datetime
) -> None:
    """Say why stale requirements still hold. This clears staleness only: a check that fails goes on failing."""
    with editing(member, assessment_id, now) as draft:
        reason = given(reason, "Say why the change does no harm.")
        at, content = draft.situation(), draft.content
        stale = stale_requirements(at)
        numbers = sorted(set(requirements) & set(stale))
        if numbers and seen != staleness_token(at):
            raise Refusal("Something else changed since you opened this page. Read it, then confirm again.")
        for number in numbers:
            for run in _runs_with_other_tools(at, at.checklist.numbered[number]):
                run.tool_set, run.predates_tools = at.tool_set, False
            content.stale.pop(number, None)
            earlier = content.confirmed[number].causes if number in content.confirmed else []
            causes = list(dict.fromkeys([*earlier, *stale[number]]))
            content.confirmed[number] = Confirmation(causes=causes, reason=reason, by=member.pk)
        if numbers:
            which = f"requirement{'s' if len(numbers) > 1 else ''} {listed([str(n) for n in numbers], 10)}"
            draft.did("requirement.confirmed", f"Confirmed {which}")
