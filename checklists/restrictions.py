"""Whether a revision restricts a tool that an earlier one allowed."""

from collections.abc import Collection
from decimal import Decimal

from checklists.content import Content
from checklists.tools import Tool, TypedBound
from fieldkit.documents import Argument


def restricted_tools(
    before: Content, withheld_before: Collection[str], after: Content, withheld_after: Collection[str]
) -> list[str]:
    """The tools that `before` allowed, and that `after` withholds, forbids, gates or may bound more tightly."""
    caps = [Decimal(content.answer("call_size_cap") or "Infinity") for content in (before, after)]
    later = {tool.name: tool for tool in after.tools}
    return [
        old.name
        for old in before.tools
        if old.access != "forbidden" and old.name not in withheld_before and (new := later.get(old.name))
        if new.name in withheld_after or caps[1] < caps[0] or _is_restricted(old, new)
    ]


def _is_restricted(old: Tool, new: Tool) -> bool:
    arguments = {argument.path: argument for argument in new.definition.arguments}
    return (
        new.access not in (old.access, "auto")
        or (new.sandboxed and not old.sandboxed)
        or (new.hosts is not None and (old.hosts is None or not set(old.hosts) <= set(new.hosts)))
        or (new.access == "gated" and old.small_calls not in (None, new.small_calls))
        or any(_is_narrower(argument, arguments.get(argument.path)) for argument in old.definition.arguments)
        or any(bound not in (TypedBound(), old.bounds.get(path)) for path, bound in new.bounds.items())
    )


def _is_narrower(old: Argument, new: Argument | None) -> bool:
    """Only ranges of numbers can be compared, so any other change of bound counts, as does taking an argument away."""
    if new is None or (old.optional and not new.optional):
        return True
    if (old.type, old.bound) == (new.type, new.bound):
        return False
    if old.minimum is None or old.maximum is None or new.minimum is None or new.maximum is None:
        return True
    is_wider = new.minimum < old.minimum or new.maximum > old.maximum
    return not (is_wider and new.minimum <= old.minimum and new.maximum >= old.maximum)
