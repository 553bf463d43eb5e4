"""Which server a tool comes from, and what a new tool takes from the others there.

The tools that come from no server count as one group, whose server is "".
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count

from checklists.tools import KINDS, Tool
from fieldkit.documents import Tools


def by_server(tools: Iterable[Tool]) -> dict[str, list[Tool]]:
    groups = defaultdict(list)
    for tool in tools:
        groups[tool.definition.server].append(tool)
    return dict(groups)


def server_of_file(name: str, listed: Tools, tools: Sequence[Tool], taken: Iterable[str]) -> str:
    """An MCP list does not name its server. It is the one whose tools it repeats, or else the file stands for it.

    `taken` are the servers of the other files in the same import.
    """
    fingerprints = {definition.fingerprint for definition in listed.tools}
    repeated = {tool.definition.server for tool in tools if tool.definition.fingerprint in fingerprints} - {""}
    if len(repeated) == 1:
        return repeated.pop()
    # Two servers' lists may both have been saved as "tools.json".
    names = {definition.name for definition in listed.tools}
    others = {server for server, group in by_server(tools).items() if names.isdisjoint(tool.name for tool in group)}
    others.update(taken)
    candidates = (name if number == 1 else f"{name} ({number})" for number in count(1))
    return next(candidate for candidate in candidates if candidate not in others)


def inherit(new: Sequence[Tool], earlier: Sequence[Tool]) -> None:
    """Give each new tool the identity, rights and hosts on which the earlier tools of its server agree."""
    groups = by_server(earlier)
    for server, tools in by_server(new).items():
        group = groups.get(server, [])
        identities = {(tool.identity, tool.privilege) for tool in group if tool.identity}
        allowlists = {tuple(tool.hosts) for tool in group if tool.hosts is not None}
        for tool in tools:
            if len(identities) == 1:
                [(tool.identity, tool.privilege)] = identities
            if len(allowlists) == 1 and KINDS["egress"](tool):
                [hosts] = allowlists
                tool.hosts = list(hosts)
