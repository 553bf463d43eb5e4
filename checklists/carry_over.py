"""What passes from one revision to the next, and what goes stale on the way."""

from collections.abc import Iterable
from datetime import date, datetime

from checklists.checklist import ADVICE, Checklist, built_in
from checklists.content import NOT_YET_PINNED, Answer, Content, Staleness
from checklists.situation import Situation
from checklists.upgrade import renamed_questions


def to_next_revision(signed: Situation, *, independent: bool) -> Content:
    """Everything but expired waivers and, after an independent signature, what was there for its reviewer to see."""
    content = Content.model_validate_json(signed.content.model_dump_json())  # a deep copy, but quicker
    if independent:
        content.removed, content.confirmed, content.editors = [], {}, []
    content.stale = {
        n: staleness for n, staleness in content.stale.items() if signed.stale_reasons(signed.checklist.numbered[n])
    }
    drop_expired_waivers(content, signed.today)
    return content


def to_another_model(checklist: Checklist, content: Content, model: str, *, independent: bool) -> Content:
    """All that describes the system and not the model. No pin, claim, run, waiver or lowered pass rate passes."""
    per_model = {question.id for question in checklist.questions.values() if question.per_model}
    per_model.add("lower_pass_percent")  # version 1 of the checklist does not mark it
    return Content(
        model=model,
        answers={question: answer for question, answer in content.answers.items() if question not in per_model},
        tools=content.tools,
        prompts=content.prompts,
        attachments=[attachment for attachment in content.attachments if attachment.slot not in per_model],
        removed=[removal for removal in content.removed if removal.attachment.slot not in per_model],
        editors=[] if independent else content.editors,
    ).model_copy(deep=True)


def to_checklist(content: Content, before: Checklist, after: Checklist) -> None:
    """Fit what was said under one checklist to another.

    The answers and proof of a question that is gone stay until submission, in case the question comes back.
    """
    if before.built_in < after.built_in:
        _to_newer_built_in(content, before, after)
    for kind in content.pins.keys() & after.stale_when.keys():
        content.pins[kind].requirements = list(after.stale_when[kind])
    # A waiver was given for one check as it then was, and does not pass to another that takes its id.
    unchanged = {check for check in before.checks if _meaning(before, check) == _meaning(after, check)}
    unchanged |= built_in(before.built_in).checks.keys()
    content.waivers = {key: waiver for key, waiver in content.waivers.items() if key.partition(":")[0] in unchanged}


def _meaning(checklist: Checklist, check_id: str) -> list[object]:
    return [
        (requirement.number, check.model_dump(exclude=ADVICE))
        for requirement in checklist.requirements
        for check in requirement.checks
        if check.id == check_id
    ]


def _to_newer_built_in(content: Content, before: Checklist, after: Checklist) -> None:
    new_ids = renamed_questions(before)
    # What was said to an own question that is gone must not answer a new built-in one with its id.
    reused = built_in(after.built_in).questions.keys() - before.questions.keys()
    content.attachments = [attachment for attachment in content.attachments if attachment.slot not in reused]
    content.answers = {
        new_ids.get(question, question): answer
        for question, answer in content.answers.items()
        if question not in reused
    }
    for attachment in [*content.attachments, *(removal.attachment for removal in content.removed)]:
        attachment.slot = new_ids.get(attachment.slot, attachment.slot)
    if not content.prompts and "no_prompts" not in built_in(before.built_in).questions:
        content.answers["no_prompts"] = Answer(value=NOT_YET_PINNED, by=None)


def drop_expired_waivers(content: Content, today: date) -> None:
    content.waivers = {check: waiver for check, waiver in content.waivers.items() if waiver.expires >= today}


def mark_stale(content: Content, requirements: Iterable[int], cause: str, since: datetime | None = None) -> None:
    """From here on these requirements need new evidence or a confirmation, and their waivers are gone.

    A result that started before `since` is not new evidence.
    """
    attachments = [*content.attachments, *(removal.attachment for removal in content.removed)]
    known = sorted({mark for attachment in attachments for mark in (attachment.mark, *attachment.results)})
    for number in requirements:
        # An earlier confirmation no longer counts, but the reviewer still needs to hear its causes.
        earlier = content.stale.get(number) or content.confirmed.get(number)
        causes = [*(earlier.causes if earlier else []), cause.lower()]
        moments = filter(None, [since, earlier.since if isinstance(earlier, Staleness) else None])
        content.stale[number] = Staleness(
            causes=list(dict.fromkeys(causes)), known=known, since=max(moments, default=None)
        )
        content.confirmed.pop(number, None)
        content.waivers = {check: w for check, w in content.waivers.items() if w.requirement != number}
