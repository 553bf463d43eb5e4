"""Offering what a team confirmed about a tool to its other drafts that import the same definition."""

from collections.abc import Sequence

from assessments.models import Assessment, KnownTool
from checklists.tools import Tool
from fieldkit.tools.effects import in_order

REMEMBERED = {"access", "effects", "sandboxed", "bounds", "worst_call", "identity", "privilege", "hosts"}


def remember(assessment: Assessment, tools: Sequence[Tool]) -> None:
    """Save what is said of those tools that are confirmed."""
    rows = [
        KnownTool(
            team_id=assessment.team_id,
            fingerprint=tool.definition.fingerprint,
            server=tool.definition.server,
            confirmed_in=assessment.system.name,
            values=tool.model_dump(mode="json", include=REMEMBERED, exclude_defaults=True),
        )
        for tool in tools
        if tool.confirmed
    ]
    KnownTool.objects.bulk_create(
        sorted(rows, key=lambda row: row.fingerprint),  # in one order, so that two edits cannot deadlock
        update_conflicts=True,
        unique_fields=["team", "fingerprint"],
        update_fields=["server", "confirmed_in", "values"],
    )


def recall(team_id: int, tools: Sequence[Tool]) -> None:
    """Fill in new or redefined tools from the team's known ones. It confirms nothing, and keeps what the draft said."""
    by_fingerprint = {tool.definition.fingerprint: tool for tool in tools}
    for row in KnownTool.objects.filter(team=team_id, fingerprint__in=by_fingerprint):
        tool = by_fingerprint[row.fingerprint]
        known = Tool(definition=tool.definition, **row.values)
        tool.known_from = row.confirmed_in
        if tool.redefined:
            tool.effects = list(in_order([*tool.effects, *known.effects]))
        else:
            tool.access = known.access
            tool.effects = known.effects
            tool.sandboxed = known.sandboxed
        tool.bounds = known.bounds | tool.bounds
        tool.worst_call = tool.worst_call or known.worst_call
        # An identity and an allowlist belong to a server, so they do not follow a definition anywhere else.
        if row.server and row.server == tool.definition.server:
            if not tool.identity:
                tool.identity = known.identity
                tool.privilege = known.privilege
            if tool.hosts is None:
                tool.hosts = known.hosts
