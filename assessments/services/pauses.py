"""Writing a decision's pauses in the ledger, and announcing them. The gate does not depend on either."""

from datetime import datetime
from typing import NamedTuple

from assessments.dates import in_utc
from assessments.models import Revision, State
from assessments.services.causes import Pause
from assessments.services.history import log_revision_change
from assessments.services.notices import news_about, owners
from assessments.services.validity import Standing
from outbox.announcements import News, SharedCause
from outbox.events import Event

PAUSED = SharedCause("A pinned source has gone unread. Each gate opens again at the first read that finds no change.")
WAS_PAUSED = SharedCause("A pinned source went unread for a time. It has been read since, so the pause is over.")
RESUMED = SharedCause("Their sources have been read again.")


class Span(NamedTuple):
    """One pause, or several that overlap."""

    since: datetime
    until: datetime | None
    text: str


def _spans(pauses: list[Pause]) -> list[Span]:
    spans: list[Span] = []
    for pause in pauses:
        last = spans[-1] if spans else None
        if last and (last.until is None or pause.since <= last.until):
            spans[-1] = last._replace(until=last.until and pause.until and max(last.until, pause.until))
        else:
            spans.append(Span(pause.since, pause.until, pause.text))
    return spans


def log_pauses(standing: Standing) -> list[News]:
    """Write each start and end of a pause that the ledger lacks, and return the news. Load it with `past`."""
    decision, now = standing.revision, standing.now
    title = decision.assessment.title
    logged = (decision.paused_at, decision.resumed_at)
    news = []
    spans = [span for span in _spans(standing.pauses) if not decision.resumed_at or span.since > decision.resumed_at]
    if decision.paused_at and not spans:  # a read that had begun before the pause ended after it was logged
        spans = [Span(decision.paused_at, now, "")]
    for span in spans:
        if decision.paused_at is None:
            decision.paused_at = span.since
            _record(decision, "paused", f"Paused from {in_utc(span.since)}. {span.text}", span.since, now)
            if span.until:
                text, change = f"{title} was paused from {in_utc(span.since)} to {in_utc(span.until)}.", WAS_PAUSED
            else:
                text, change = f"{title} is paused, and its gate says no. {span.text}", PAUSED
            news.append(news_about(decision, Event.PAUSED, text, owners(decision), change=change, needs_owner=True))
        elif span.until:
            news.append(
                news_about(decision, Event.RESUMED, f"{title} is no longer paused.", owners(decision), change=RESUMED)
            )
        if span.until:
            decision.paused_at, decision.resumed_at = None, span.until
            _record(decision, "resumed", f"The pause ended on {in_utc(span.until)}.", span.until, now)
    if logged != (decision.paused_at, decision.resumed_at):
        decision.save(update_fields=["paused_at", "resumed_at"])
    if decision.state == State.IN_FORCE and logged[0] and not decision.paused_at and not standing.causes:
        decision.exceptions.filter(signed_at=None).delete()  # there is nothing left for the request to cover
    return news if decision.state == State.IN_FORCE or standing.exceptions else []


def _record(decision: Revision, action: str, summary: str, moment: datetime, now: datetime) -> None:
    log_revision_change(decision, None, f"decision.{action}", summary, now, moment=moment.isoformat())
