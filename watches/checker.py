"""One fetch of an address, and what it means for each source that shares it. Nothing here writes."""

import hashlib
import logging
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from boundary import http
from watches import versions
from watches.extract.extraction import Extraction, UnreadableError
from watches.extract.extractors import differs, extract
from watches.fetch import Fetched, FetchError, fetch
from watches.models import Kind, Source

REREAD_AFTER = timedelta(hours=24)  # bounds what a server that answers 304 wrongly can hide

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Finding:
    """With neither a change nor trouble, the source says what it said before."""

    change: Extraction | None = None
    trouble: str = ""
    raw: bytes | None = None
    remember: dict[str, Any] = field(default_factory=dict)  # fields of the source, after a good read
    fetch_failed: bool = False
    not_before: datetime | None = None


def look(session: http.Session, sharing: list[Source], now: datetime) -> list[Finding]:
    first = sharing[0]
    conditional = all(one.reread_at > now and one.validators == first.validators for one in sharing)
    try:
        fetched = fetch(session, first.url, first.key, now, first.validators if conditional else None)
    except FetchError as error:
        return [_failed(source, error) for source in sharing]
    if fetched.not_modified:
        return [Finding() for _ in sharing]
    raw_sha256 = hashlib.sha256(fetched.body).hexdigest()
    return [_read(source, fetched, raw_sha256, now) for source in sharing]


def _failed(source: Source, error: FetchError) -> Finding:
    reason, answer = str(error), error.answer
    if answer and answer.status in (404, 410) and source.kind == Kind.SNAPSHOT and source.is_for_one_model:
        # Vendors answer the same for both, so this is not taken for a delisting.
        reason += f" Either {source.model} has been withdrawn, or the team has lost its access to it."
    return Finding(trouble=reason, raw=answer.body if answer else None, fetch_failed=True, not_before=error.not_before)


def _read(source: Source, fetched: Fetched, raw_sha256: str, now: datetime) -> Finding:
    remember: dict[str, Any] = {} if fetched.validators == source.validators else {"validators": fetched.validators}
    if source.reread_at > now and raw_sha256 == source.known_sha256:
        return Finding(remember=remember)
    current = source.latest
    try:
        content = extract(fetched.body, source.scope, now)
        is_same = content.sha256 == current.content_sha256 and not content.doubt
        changed = not is_same and differs(content, versions.content_of(current, source.scope))
    except UnreadableError as error:
        return Finding(trouble=str(error), raw=fetched.body)
    except Exception:  # a reader's fault must not stop the host's other sources, or pass in silence
        logger.exception("Reading source %s failed", source.pk)
        return Finding(trouble="Readygate failed while reading it. The server's log has the error.", raw=fetched.body)
    remember |= {"known_sha256": raw_sha256, "reread_at": min(filter(None, [now + REREAD_AFTER, content.changes_at]))}
    return Finding(content, raw=fetched.body, remember=remember) if changed else Finding(remember=remember)
