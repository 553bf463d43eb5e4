"""Updating a snapshot source from the model that a completion names."""

import json
from datetime import datetime
from typing import Any

from fieldkit.errors import UserError
from teams.access import require_role
from teams.models import Member
from watches.extract.lifecycle import MODEL_ID
from watches.extract.snapshots import read_reply
from watches.models import Kind, Source, Version
from watches.sources import EDITORS, report_version


def report_snapshot(member: Member, source: Source, reply: dict[str, Any], now: datetime) -> Version | None:
    """Store and return a new version of the source, or return None if it already names that snapshot."""
    require_role(member, *EDITORS)
    if source.kind != Kind.SNAPSHOT or not source.model:
        raise UserError("Only a model's snapshot source takes the snapshot that a completion reported.")
    content = read_reply(reply, source.model, now)
    reported = (content.facts.resolves_to or source.model) if content else ""
    if not MODEL_ID.fullmatch(reported):
        raise UserError('It names no model. Send a completion\'s JSON, or {"model": "..."}.')
    current = source.latest.facts.resolves_to or source.model
    if reported in (current, current.rpartition("@")[0]):  # a model list may add `@digest`; a completion does not
        return None
    # The rest of a completion is the team's own data, and nothing that is stored can be deleted.
    return report_version(member, source, json.dumps({"model": reported}).encode(), now)
