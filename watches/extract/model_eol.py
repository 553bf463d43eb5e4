"""One model's retirement in a `model-eol` feed, from its maker or from one distributor.

The format is specified in SPEC.md at https://github.com/thossullivan/model-eol.
"""

import re
from datetime import date
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, StringConstraints, ValidationError

from fieldkit.source_facts import SourceFacts
from watches.extract.extraction import DocumentForm, Extraction, UnreadableError

SPEC = "model-eol/0.1"
NOT_A_FEED = f"A retirement feed is a JSON document whose “spec” is “{SPEC}”, and this is not one."


def _calendar_day(value: object) -> date:
    if not (isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", value)):
        raise ValueError(f"“{str(value)[:40]}” is not a date written as YYYY-MM-DD")
    return date.fromisoformat(value)


Day = Annotated[date, BeforeValidator(_calendar_day)]
Name = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]+$")]


class Schedule(BaseModel):
    announced: Day | None = None
    shutdown: Day | None = None
    date_precision: Name | None = None
    status: Name | None = None


class Distribution(Schedule):
    via: Name


class Entry(Schedule):
    id: Name
    aliases: list[Name] = []
    replacement: Name | None = None
    replacement_options: list[Name] = []
    distributions: list[Distribution] = []


class Feed(BaseModel):
    publisher: Name
    models: list[Entry]


def read_feed(document: Any, model: str, distributor: str) -> Extraction:
    """Raises `UnreadableError` for another document, or a feed that breaks the format."""
    feed = _validate(document)
    distributors = tuple(sorted({channel.via for entry in feed.models for channel in entry.distributions}))
    lines = [f"served by: {distributor or feed.publisher}"]
    facts = SourceFacts()
    if entry := _find(feed, model):
        own = [channel for channel in entry.distributions if channel.via == distributor]
        if len(own) > 1:
            raise UnreadableError(f"The feed has {len(own)} entries for {entry.id} at {distributor}.")
        if distributor and not own:
            lines.append(f"The feed has no dates for {distributor}, so these are {feed.publisher}'s.")
        schedule: Schedule = own[0] if own else entry
        replacements = [entry.replacement] if entry.replacement else entry.replacement_options
        said = schedule.model_dump(include=set(Schedule.model_fields)) | {"replacement": " or ".join(replacements)}
        lines += [f"id: {entry.id}", *(f"{name}: {value}" for name, value in said.items() if value)]
        is_tentative = schedule.date_precision == "tentative"  # "no sooner than", with no retirement announced
        facts = SourceFacts(
            retires_on=None if is_tentative else schedule.shutdown, replacement=next(iter(replacements), None)
        )
    else:
        lines.append(f"{model} is not in the feed")
    return Extraction(DocumentForm.RETIREMENTS, "\n".join(lines), facts, distributors=distributors)


def _validate(document: Any) -> Feed:
    if not isinstance(document, dict) or document.get("spec") != SPEC:
        raise UnreadableError(NOT_A_FEED)
    try:
        return Feed.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        where, problem = ".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")
        raise UnreadableError(f"The feed is not valid at {where}: {problem}.") from None


def _find(feed: Feed, model: str) -> Entry | None:
    for name in (model, _makers_id(model, feed.publisher)):
        entries = [entry for entry in feed.models if name in (entry.id, *entry.aliases)]
        if len(entries) > 1:
            raise UnreadableError(f"The feed has {len(entries)} entries for {name}.")
        if entries:
            return entries[0]
    return None


def _makers_id(model: str, publisher: str) -> str:
    """A distributor's id as the maker spells it: `maker/x`, Bedrock's `us.maker.x-v1:0`, or Vertex's `x@20260903`."""
    name = model.rpartition("/")[2]
    if bedrock := re.fullmatch(rf"(?:[a-z-]+\.)?{re.escape(publisher)}\.(.+?)(?:-v\d+)?(?::\w+)*", name):
        return bedrock[1]
    return name.replace("@", "-")
