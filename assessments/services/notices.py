"""Who hears news of an assessment, and the `News` that the outbox takes."""

from collections.abc import Collection

from assessments.models import Cause, Revision, State
from outbox.announcements import News, SharedCause
from outbox.events import Event
from watches.models import Source


def news_about(
    revision: Revision,
    event: Event,
    text: str,
    told: Collection[int],
    *,
    path: str = "",
    change: SharedCause | None = None,
    needs_owner: bool = False,
    channel_text: str = "",
) -> News:
    """News for the members in `told`, which links to the assessment unless given a `path`.

    With `needs_owner`, the team's leads are told if the owner is no longer one.
    """
    assessment = revision.assessment
    subject: dict[str, str | int] = {
        "title": assessment.title,
        "system": assessment.system.slug,
        "model": assessment.model,
        "revision": revision.number,
    }
    owner_id = assessment.owner_id if needs_owner else None
    page = assessment.get_absolute_url()
    return News(assessment.team_id, event, text, path or page, told, subject, change, owner_id, channel_text, page)


def changed_source(decision: Revision | None) -> Source | None:
    """The source whose change re-opened a decision, if one did. Such decisions are cleared in batches."""
    if decision is None or decision.state != State.REOPENED:
        return None
    changes = Cause.objects.filter(revision=decision).exclude(after=None).select_related("after__source")
    cause = changes.order_by("pk").first()
    return cause.after.source if cause and cause.after else None


def owners(revision: Revision) -> set[int]:
    return {revision.assessment.owner_id, *filter(None, [revision.submitted_by_id])}


def owners_and_signers(revision: Revision) -> set[int]:
    return owners(revision) | {signature.member_id for signature in revision.signatures.all() if not signature.void}
