"""Requirements 7 and 8: what a tool's identity and network let it reach."""

import re
from ipaddress import ip_network

from checklists.findings import Finding, judged, missing
from checklists.situation import Situation
from checklists.tools import PRIVILEGES, Tool
from fieldkit.wording import listed

SUPERUSERS = {"root", "admin", "administrator", "superuser"}
NAMED_DOMAIN = re.compile(r"(\*\*?\.|\.|[\w-]*\*[\w-]*\.)?(?P<domain>[\w-]+(\.[\w-]+)*)\.?")
SHARED_SUFFIX = re.compile(r"(?!(internal|local|localhost)$)[\w-]+|(ac|co|com|edu|gov|net|org)\.[a-z]{2}")


def identity(situation: Situation, tool: Tool) -> Finding:
    if not tool.identity or tool.privilege is None:
        return missing("Its identity and rights are not stated.", f"Name the identity that {tool.name} runs as")
    name = tool.identity.casefold()
    rights = "admin" if name in SUPERUSERS else situation.writing_identities.get(name)
    if rights == "admin":
        return judged(False, f"It runs as {tool.identity}, an administrator or superuser.")
    if rights == "write" and name not in situation.acting_identities:
        return judged(False, f"It runs as {tool.identity}, which can write, yet no callable tool needs that.")
    return judged(True, f"It runs as {tool.identity} ({PRIVILEGES['write' if rights else 'read'].lower()}).")


def allowlist(situation: Situation, tool: Tool) -> Finding:
    if tool.hosts is None:
        return missing("No allowlist is stated.")
    if wide := [host for host in tool.hosts if matches_everything(host)]:
        return judged(False, f"Its allowlist has {listed(wide)}, so it can reach hosts that anyone can own.")
    return judged(True, f"It may reach {listed(tool.hosts, 20) or 'no host'}.")


def matches_everything(entry: str) -> bool:
    """Whether an allowlist entry admits any host, or as good as: `*`, `*.com`, `0.0.0.0/1`, an unknown pattern."""
    entry = re.sub(r"^[a-z*]+://", "", entry.lower())
    try:
        network = ip_network(entry, strict=False)
        return network.prefixlen < 7 or network.network_address.is_unspecified
    except ValueError:
        host = re.sub(r":(\d+|\*)$", "", entry.partition("/")[0])
    match = NAMED_DOMAIN.fullmatch(host)
    if match is None or host in ("any", "all"):
        return True
    return bool(match[1] and SHARED_SUFFIX.fullmatch(match["domain"]))
