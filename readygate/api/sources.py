"""Sources, and pushing what they now say."""

from datetime import datetime
from typing import Any, BinaryIO, cast

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone
from ninja import Body, File, Query, Router, Status, UploadedFile
from ninja.pagination import paginate
from pydantic import BaseModel, Field

from evidence.library import clean_label
from readygate.api.access import ApiRequest, operation
from readygate.api.pagination import ItemPage, Listing, Pagination
from readygate.api.schemas import Id, Line, absolute_url
from teams.models import Scope
from watches import snapshots, sources
from watches.models import Kind, Source, Version

PUSHING = [Scope.SOURCES]

router = Router(tags=["Sources"])


class SourceInBrief(BaseModel):
    id: int
    kind: Kind
    name: str
    model: str = Field(description="The model that it is scoped to, if any.")
    watched: bool = Field(description="True if it is fetched from an address; false if it is uploaded.")
    version: int
    content_sha256: str
    changed_at: datetime
    read_at: datetime
    outage: str = Field(description="Why it cannot be read, if it cannot.")
    url: str = Field(description="Its page.")


class SourcePage(ItemPage[SourceInBrief]):
    pass


class SourceFilters(BaseModel):
    kind: Kind | None = None
    model: Line = ""


class Push(BaseModel):
    changed: bool = Field(description="True if it made a new version, which re-opens what relied on the last.")
    version: int
    content_sha256: str


def _team_sources(request: ApiRequest) -> QuerySet[Source]:
    return Source.objects.filter(team=request.auth.team_id).select_related("current")


def _serialize(source: Source) -> dict[str, Any]:
    return {name: getattr(source, name) for name in ("id", "kind", "name", "model", "read_at")} | {
        "watched": bool(source.url),
        "version": source.latest.number,
        "content_sha256": source.latest.content_sha256,
        "changed_at": source.latest.seen_at,
        "outage": source.outage_reason,
        "url": absolute_url(source.get_absolute_url()),
    }


def _push_response(source: Source, new_version: Version | None) -> Status[Push]:
    version = new_version or source.latest
    push = Push(changed=bool(new_version), version=version.number, content_sha256=version.content_sha256)
    return Status(201 if new_version else 200, push)


@router.get("sources", **operation([Scope.READ, Scope.SOURCES], {200: SourcePage}))
@paginate(Pagination)
def list_sources(request: ApiRequest, filters: Query[SourceFilters]) -> Listing:
    """The team's sources, oldest first."""
    lookups = filters.model_dump(exclude_defaults=True)
    return Listing(
        _team_sources(request).filter(**lookups).order_by("pk"), lambda page: [_serialize(source) for source in page]
    )


@router.post("sources/{id}/versions", **operation(PUSHING, {200: Push, 201: Push}))
def push_file(request: ApiRequest, id: Id, file: File[UploadedFile]) -> Status[Push]:
    """Give an uploaded source its next version. 200 means that the file says what the current version says."""
    source = get_object_or_404(_team_sources(request), pk=id)
    name = clean_label(file.name or "")
    return _push_response(
        source, sources.upload_version(request.auth, source, name, cast(BinaryIO, file), timezone.now())
    )


@router.post("sources/{id}/snapshot", **operation(PUSHING, {200: Push, 201: Push}))
def push_snapshot(request: ApiRequest, id: Id, reply: Body[dict[str, Any]]) -> Status[Push]:
    """Report which snapshot answered: send a completion's JSON, or just `{"model": ...}`. Only that name is kept.

    200 means that the source agrees. If it does not, it gets a new version, and its decisions re-open.
    """
    source = get_object_or_404(_team_sources(request), pk=id)
    return _push_response(source, snapshots.report_snapshot(request.auth, source, reply, timezone.now()))
