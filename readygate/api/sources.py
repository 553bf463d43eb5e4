"""Sources, and pushing what they now say."""

from datetime import datetime
from typing import Any, BinaryIO, cast

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone
from ninja import Body, File, Query, Router, Status, UploadedFile
from pydantic import BaseModel, Field

from evidence.library import tidy_name
from readygate.api import replies
from readygate.api.access import Bearer, Call
from readygate.api.errors import or_error
from readygate.api.shapes import Id, Line, Page, Paging, link, page
from teams.models import Scope
from watches import sources
from watches.models import Kind, Source, Version

PUSHING = Bearer(Scope.SOURCES)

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


class SourcePage(Page[SourceInBrief]):
    pass


class SourceFilters(Paging):
    kind: Kind | None = None
    model: Line = ""


class Push(BaseModel):
    changed: bool = Field(description="True if it made a new version, which re-opens what relied on the last.")
    version: int
    content_sha256: str


def _of_team(request: Call) -> QuerySet[Source]:
    return Source.objects.filter(team=request.auth.team_id).select_related("current")


def _shown(source: Source) -> dict[str, Any]:
    return {name: getattr(source, name) for name in ("id", "kind", "name", "model", "read_at")} | {
        "watched": bool(source.url),
        "version": source.latest.number,
        "content_sha256": source.latest.content_sha256,
        "changed_at": source.latest.seen_at,
        "outage": source.outage_reason,
        "url": link(source.get_absolute_url()),
    }


def _pushed(source: Source, made: Version | None) -> Status[Push]:
    version = made or source.latest
    push = Push(changed=bool(made), version=version.number, content_sha256=version.content_sha256)
    return Status(201 if made else 200, push)


@router.get("sources", auth=Bearer(Scope.READ, Scope.SOURCES), response=or_error({200: SourcePage}))
def list_sources(request: Call, filters: Query[SourceFilters]) -> dict[str, Any]:
    """The team's sources, oldest first."""
    wanted = {name: value for name in ("kind", "model") if (value := getattr(filters, name))}
    return page(request, _of_team(request).filter(**wanted).order_by("pk"), filters, _shown)


@router.post("sources/{id}/versions", auth=PUSHING, response=or_error({200: Push, 201: Push}))
def push_file(request: Call, id: Id, file: File[UploadedFile]) -> Status[Push]:
    """Give an uploaded source its next version. 200 means that the file says what the current version says."""
    source, name = get_object_or_404(_of_team(request), pk=id), tidy_name(file.name or "")
    return _pushed(source, sources.upload_version(request.auth, source, name, cast(BinaryIO, file), timezone.now()))


@router.post("sources/{id}/snapshot", auth=PUSHING, response=or_error({200: Push, 201: Push}))
def push_snapshot(request: Call, id: Id, reply: Body[dict[str, Any]]) -> Status[Push]:
    """Report which snapshot answered: send a completion's JSON, or just `{"model": ...}`. Only that name is kept.

    200 means that the source agrees. If it does not, it gets a new version, and its decisions re-open.
    """
    source = get_object_or_404(_of_team(request), pk=id)
    return _pushed(source, replies.report(request.auth, source, reply, timezone.now()))
