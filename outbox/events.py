"""What a team's channels hear of. The values are the webhooks' `type`, which users script against."""

from collections.abc import Mapping
from enum import StrEnum

from fieldkit.wording import counted, listed


class Event(StrEnum):
    REOPENED = "decision.reopened"
    PAUSED = "decision.paused"
    RESUMED = "decision.resumed"
    RESULT_SHORT = "result.short"
    RESULT_FAILING = "result.failing"
    RETURNED = "revision.returned"
    SUBMITTED = "revision.submitted"
    IN_FORCE = "decision.in_force"
    EXPIRING = "decision.expiring"
    REVOKED = "decision.revoked"
    EXCEPTION_ASKED = "exception.asked"
    EXCEPTION_SIGNED = "exception.signed"
    UNREADABLE = "source.unreadable"
    DAMAGED = "storage.damaged"
    TEST = "channel.test"


# The events that one change can cause many of, weightiest first: what is counted, what befell it, where it is listed.
SEVERAL = {
    Event.REOPENED: ("decision", "re-opened", "/?show=reopened"),
    Event.PAUSED: ("decision", "paused", "/?show=in_force"),
    Event.RESUMED: ("decision", "resumed", "/?show=in_force"),
    Event.RETURNED: ("revision", "went back to draft", "/"),
    Event.SUBMITTED: ("revision", "came up for review", "/?show=in_review"),
    Event.IN_FORCE: ("decision", "came into force", "/?show=in_force"),
    Event.EXPIRING: ("decision", "will expire soon", "/?show=in_force"),
    Event.UNREADABLE: ("source", "cannot be read", "/sources/"),
}


def summed_up(counts: Mapping[str, int]) -> tuple[str, str]:
    """A sentence that counts the events, and the page that lists the weightiest."""
    rows = [(counts[event], *wording) for event, wording in SEVERAL.items() if event in counts]
    return f"{listed([f'{counted(count, noun)} {verb}' for count, noun, verb, _ in rows])}.", rows[0][-1]
