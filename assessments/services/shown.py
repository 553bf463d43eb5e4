"""What each form shows of an assessment. The page puts the etag in the form, and `as_seen` compares it."""

from collections.abc import Callable

from django.db.models import Q

from assessments.models import Assessment, GateException, Result
from assessments.services.conflicts import Shown, etag
from assessments.services.drafts import find_attachment, working_draft
from checklists.content import Attachment, Content
from checklists.rule import Verdict
from checklists.situation import Situation
from fieldkit.wording import day
from teams.models import Member

DRAFT_EDITS = ~Q(action__regex=r"^(comment|requirement|exception|build)\.")


def _etag(value: object) -> str:
    return etag(value) if value else ""


def in_draft(part: Callable[..., Shown], *arguments: object) -> Callable[[Assessment], Shown]:
    """For `as_seen`: a part that is read from the draft's content."""
    return lambda assessment: part(working_draft(assessment).content, *arguments)


def everything(assessment: Assessment) -> Shown:
    return Shown("The assessment", str(assessment.changes))


def assignee(member: Member | None, requirement: int) -> Shown:
    logged = Q(action="requirement.assigned", data__requirement=requirement)
    return Shown("The assignee", _etag(member and member.pk), logged, member.name if member else "")


def pins(content: Content, *keys: str) -> Shown:
    """Leaves out their versions, since a draft follows its sources."""
    pinned = {key: content.pins[key] for key in keys if key in content.pins}
    value = {key: (pin.source, pin.requirements) for key, pin in pinned.items()}
    logged = Q(action__in=["source.pinned", "source.unpinned"], data__pin__in=keys)
    return Shown("What is pinned", _etag(value), logged, ", ".join(pin.name for pin in pinned.values()))


def prompts(content: Content) -> Shown:
    return Shown("The prompts", _etag(content.prompts), Q(action="prompts.pinned"))


def inventory(content: Content) -> Shown:
    value = {tool.name: tool.definition.fingerprint for tool in content.tools}
    return Shown("The tools", _etag(value), Q(action__in=["tools.imported", "tools.added", "tools.removed"]))


def attachment(attached: Attachment) -> Shown:
    """What leads have said of it."""
    said = list(attached.cases)
    if attached.chosen is not None:
        said.append(f"run {attached.chosen + 1} of {len(attached.runs)} counts")
    if attached.stands_for:
        said.append(f"a run of {attached.stands_for}")
    if attached.ran_on:
        said.append(f"made on {day(attached.ran_on)}")
    logged = Q(action="evidence.explained", data__sha256=attached.sha256, data__slot=attached.slot)
    return Shown(f"What is said of {attached.name}", _etag(said), logged, ", ".join(said))


def attachment_in(slot: str, evidence_id: int) -> Callable[[Assessment], Shown]:
    return lambda assessment: attachment(find_attachment(working_draft(assessment), slot, evidence_id))


def counted_run(situation: Situation, kind: str) -> Shown:
    """The run that an answer, such as the bill, is about."""
    counted = situation.latest(kind)
    logged = Q(action__regex=r"^(evidence|result)\.")
    return Shown(f"The {kind} run that counts", _etag(counted and (counted.mark, counted.chosen)), logged)


def gaps(verdict: Verdict, check: str) -> Shown:
    return Shown("The gap", _etag({gap.id: gap.reason for gap in verdict.gaps if gap.check == check}), DRAFT_EDITS)


def waivers(content: Content, result_ids: list[str]) -> Shown:
    value = [content.waivers[result_id] for result_id in result_ids if result_id in content.waivers]
    return Shown("The waiver", _etag(value), Q(action__startswith="waiver."))


def setting_aside(result: Result) -> Shown:
    logged = Q(action__in=["result.set_aside", "result.restored"])
    return Shown("The reason for setting it aside", _etag(result.set_aside_reason), logged)


def exception(row: GateException | None) -> Shown:
    """A request that is waiting, or the last exception that was signed."""
    return Shown("The exception", _etag(row and row.pk), Q(action__startswith="exception."))
