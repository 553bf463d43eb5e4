"""The table of pinned sources, and the sources that a lead can choose from."""

import re
from dataclasses import dataclass

from django.urls import reverse

from assessments.models import Revision
from assessments.presenters.revision import RevisionPresenter
from assessments.services import shown
from boundary.search import contains
from checklists.content import SOURCE_LABELS, Pin
from teams.models import Member
from watches.models import Source
from watches.vendors import VENDORS

MAX_SOURCES_OFFERED = 50
FROM_VENDOR = "vendor"  # in place of a kind: add a vendor's snapshot, pricing and system card together
MODEL_PREFIXES = {"anthropic": r"claude-", "openai": r"gpt-(?!oss)|o\d", "gemini": r"gemini-"}  # by key of `VENDORS`


@dataclass(frozen=True)
class PinRow:
    key: str
    label: str
    pin: Pin | None


def pin_rows(presenter: RevisionPresenter) -> list[PinRow]:
    content = presenter.content
    return [PinRow(key, content.pin_label(key), content.pins.get(key)) for key in SOURCE_LABELS | content.pins]


def new_source_url(draft: Revision, kind: str) -> str:
    """Where to add a source and pin it, in place of what is pinned now."""
    seen = shown.pins(draft.content, *(SOURCE_LABELS if kind == FROM_VENDOR else [kind])).etag
    return reverse("pin-new", args=[draft.assessment_id, kind, *filter(None, [seen])])


def likely_vendor(model: str) -> tuple[str, str] | None:
    """The key and name of the vendor that gives its models such ids, if there is one."""
    return next(((key, VENDORS[key].label) for key, prefix in MODEL_PREFIXES.items() if re.match(prefix, model)), None)


def sources_to_offer(member: Member, kind: str, model: str, search: str) -> list[Source]:
    """The team's sources that fit this model, then each address that is watched only for other models."""
    sources = (
        Source.objects.filter(team=member.team_id, kind=kind, retired=False).select_related("current").order_by("-pk")
    )
    if search:
        sources = sources.filter(contains("name", search) | contains("url", search))
    fitting = list(sources.filter(model__in=["", model])[:MAX_SOURCES_OFFERED])
    others = sources.exclude(url__in=["", *(source.url for source in fitting)]).exclude(model__in=["", model])
    shareable = {source.url: source for source in others[:MAX_SOURCES_OFFERED] if not source.is_for_one_model}
    return fitting + list(shareable.values())
