"""Describing what the vendor's edits led to, once the worker has acted on them."""

from datetime import datetime, timedelta

from django.db.models import F
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from assessments.models import Assessment, PinnedSource
from ledger.models import Entry
from teams.models import Team

MAX_WAIT = timedelta(seconds=30)
LABELS = {
    "decision.reopened": "Re-opened:",
    "decision.cause_added": "Already re-opened, and now for this too:",
    "revision.returned": "Sent back from review:",
    "revision.marked": "Draft marked stale:",
}


def describe_effects(team: Team, edited_at: datetime, sequence: int, now: datetime) -> SafeString | None:
    """HTML about the ledger's entries after `sequence`, or None while the worker has not finished."""
    sources = team.sources.exclude(url="")
    unread = sources.filter(checked_at__lt=edited_at)
    unswept_pins = PinnedSource.objects.filter(source__in=sources).exclude(noted_version=F("source__current"))
    if unread.exists() or unswept_pins.exists():
        late = SafeString("The worker has not caught up yet. See the terminal that started the demo.")
        return late if now - edited_at > MAX_WAIT else None

    entries = Entry.objects.filter(team_id=team.pk, sequence__gt=sequence, action__in=LABELS)
    first_actions = dict(entries.order_by("-sequence").values_list("subject", "action"))
    assessments = Assessment.objects.filter(team=team).select_related("system")
    sentences = []
    for action, label in LABELS.items():
        if links := [
            (assessment.get_absolute_url(), assessment.title)
            for assessment in assessments
            if first_actions.get(assessment.subject) == action
        ]:
            sentences.append(format_html("<b>{}</b> {}.", label, format_html_join(", ", '<a href="{}">{}</a>', links)))
    if broken := sources.exclude(outage_since=None).first():
        sentences.append(format_html('<a href="{}">{}</a> cannot be read.', broken.get_absolute_url(), broken.name))
    if not sentences:
        return SafeString("The watcher read every source again. <b>Nothing re-opened.</b>")
    return format_html_join(" ", "{}", ([sentence] for sentence in sentences))
