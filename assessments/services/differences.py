"""How a revision's content differs from the last signed one, in sentences for whoever is about to sign."""

from collections.abc import Iterator

from assessments.services.answers import in_words
from checklists.checklist import Checklist
from checklists.content import Content
from checklists.tools import Tool
from fieldkit.wording import listed

TOOL_FIELDS = {
    "access": "class",
    "effects": "effects",
    "sandboxed": "sandbox",
    "identity": "identity",
    "privilege": "rights",
    "hosts": "allowed hosts",
    "calls_per_day": "calls a day",
    "worst_call": "worst call",
    "bounds": "bounds in the code",
    "small_calls_in_words": "small calls",
}


def differences(checklist: Checklist, before: Content, after: Content) -> Iterator[tuple[str, str, str]]:
    """What changed, how it was and how it is. Either side is empty where there was, or is, nothing.

    It leaves out the prompts and the definitions of tools, which need a diff.
    """
    for key in before.pins | after.pins:
        old_text, new_text = (
            f"{side.pins[key].name}, version {side.pins[key].number}" if key in side.pins else ""
            for side in (before, after)
        )
        if key not in before.pins or key not in after.pins or before.pins[key].version != after.pins[key].version:
            yield (after if key in after.pins else before).pin_label(key), old_text, new_text
    for question in checklist.questions.values():
        old_text, new_text = (in_words(question, side.answer(question.id)) for side in (before, after))
        if old_text != new_text:
            yield question.text, old_text, new_text
    yield from _tools({tool.name: tool for tool in before.tools}, {tool.name: tool for tool in after.tools})
    for what, parts in (("Evidence", _evidence), ("Outside claim", _claims), ("Waiver", _waivers)):
        old, new = parts(before), parts(after)
        yield from ((what, text, "") for key, text in old.items() if key not in new)
        yield from ((what, "", text) for key, text in new.items() if key not in old)


def _tools(before: dict[str, Tool], after: dict[str, Tool]) -> Iterator[tuple[str, str, str]]:
    if removed := [name for name in before if name not in after]:
        yield "Tools removed", listed(removed, len(removed)), ""
    if new := [name for name in after if name not in before]:
        yield "Tools added", "", listed(new, len(new))
    for name in sorted(before.keys() & after.keys()):
        for field, label in TOOL_FIELDS.items():
            old_text, new_text = (_tool_field(side[name], field) for side in (before, after))
            if old_text != new_text:
                yield f"{name}: {label}", old_text, new_text


def _tool_field(tool: Tool, field: str) -> str:
    value = getattr(tool, field)
    if field == "effects":
        return tool.effects_in_words
    if field == "bounds":
        return "; ".join(f"{path} {bound.model_dump_json(exclude_defaults=True)}" for path, bound in value.items())
    if isinstance(value, list):
        return ", ".join(value) or "none"
    return "" if value is None else str(value)


def _evidence(content: Content) -> dict[object, str]:
    return {
        (
            attachment.slot,
            attachment.mark,
            *attachment.cases,
            attachment.chosen,
            attachment.stands_for,
            attachment.ran_on,
        ): f"{attachment.name} ({attachment.summary})"
        for attachment in content.attachments
    }


def _claims(content: Content) -> dict[object, str]:
    return {(claim.text, claim.measured_by, claim.measured_on): claim.text for claim in content.claims}


def _waivers(content: Content) -> dict[object, str]:
    return {
        (check, waiver.reason, waiver.expires): f"{check}: {waiver.reason}" for check, waiver in content.waivers.items()
    }
