"""What the watcher has made of the vendor's edits, told once it has finished."""

from datetime import datetime, timedelta

from django.db.models import F
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from assessments.models import Assessment, PinnedSource
from ledger.models import Entry
from teams.models import Team

PATIENCE = timedelta(seconds=30)
HAPPENINGS = {
    "decision.reopened": "Re-opened:",
    "decision.cause_added": "Already re-opened, and now for this too:",
    "revision.returned": "Sent back from review:",
    "revision.marked": "Draft marked stale:",
}


def since(team: Team, edited_at: datetime, sequence: int, now: datetime) -> SafeString | None:
    """What followed ledger entry `sequence`. None until every source is read again and every change acted on."""
    sources = team.sources.exclude(url="")
    unread = sources.filter(checked_at__lt=edited_at)
    unheeded = PinnedSource.objects.filter(source__in=sources).exclude(noted_version=F("source__current"))
    if unread.exists() or unheeded.exists():
        late = SafeString("The worker has not caught up yet. See the terminal that started the demo.")
        return late if now - edited_at > PATIENCE else None

    entries = Entry.objects.filter(team_id=team.pk, sequence__gt=sequence, action__in=HAPPENINGS)
    happened = dict(entries.order_by("-sequence").values_list("subject", "action"))  # the first for each
    assessments = Assessment.objects.filter(team=team).select_related("system")
    sentences = []
    for action, label in HAPPENINGS.items():
        if links := [(one.get_absolute_url(), one.title) for one in assessments if happened.get(one.subject) == action]:
            sentences.append(format_html("<b>{}</b> {}.", label, format_html_join(", ", '<a href="{}">{}</a>', links)))
    if broken := sources.exclude(outage_since=None).first():
        sentences.append(format_html('<a href="{}">{}</a> cannot be read.', broken.get_absolute_url(), broken.name))
    if not sentences:
        return SafeString("The watcher read every source again. <b>Nothing re-opened.</b>")
    return format_html_join(" ", "{}", ([sentence] for sentence in sentences))
