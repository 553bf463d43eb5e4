"""What it means for a snapshot source when a completion says which snapshot answered."""

import json
import re
from datetime import datetime, timedelta
from io import BytesIO
from typing import Any

from formats.content.snapshots import read_reply
from teams.access import require
from teams.models import Member
from watches.models import Kind, Source, Version
from watches.sources import EDITORS, SourceRefused, upload_version
from watches.tasks import check_soon

MODEL_ID = re.compile(r"[!-~]{1,200}")
BETWEEN_FETCHES = timedelta(minutes=1)  # or an agent that reports every call would have the vendor asked as often


def report(member: Member, source: Source, reply: dict[str, Any], now: datetime) -> Version | None:
    """Returns the version that the report made, or None if the source agrees with it.

    A watched source says only what its address says: the next fetch would undo a pushed version, and a push must not
    pass for a read while the address is down.
    """
    require(member, *EDITORS)
    if source.kind != Kind.SNAPSHOT or not source.model:
        raise SourceRefused("Only a model's snapshot source takes the snapshot that a completion reported.")
    content = read_reply(reply, source.model, now)
    reported = (content.facts.resolves_to or source.model) if content else ""
    if not MODEL_ID.fullmatch(reported):
        raise SourceRefused('It names no model. Send a completion\'s JSON, or {"model": "..."}.')
    current = source.latest.facts.resolves_to or source.model
    if reported in (current, current.rpartition("@")[0]):  # a completion does not give the digest that a list does
        return None
    if source.url:
        if now - source.checked_at >= BETWEEN_FETCHES:
            check_soon(source, now)
        raise SourceRefused(
            f"The completion came from {reported}, but the source's address says {current}. A watched source takes no "
            "pushed version. If its address does not show the change, revoke the decisions that rely on it."
        )
    # The rest of a completion is the team's own data, and nothing that is stored can be deleted.
    return upload_version(member, source, "completion.json", BytesIO(json.dumps({"model": reported}).encode()), now)
