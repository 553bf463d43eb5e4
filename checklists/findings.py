"""What a check's function returns (`Finding`), and what the rule makes of it (`CheckResult`)."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import Literal

from checklists.content import Exhibit

Status = Literal["pass", "fail", "missing", "stale", "waived"]
Basis = Literal["measured", "attested", ""]  # empty when there is nothing to go on


@dataclass(frozen=True, slots=True)
class Finding:
    status: Status
    reason: str
    basis: Basis = ""
    evidence: tuple[str, ...] = ()  # hashes, or a link's address
    remedy: str = ""  # replaces the checklist's, where it can be more exact
    expires: date | None = None  # the last day on which a pass holds


@dataclass(frozen=True, slots=True)
class CheckResult:
    """A finding with its check's id and title, after staleness and waivers are applied."""

    id: str  # the check's id, and ":<tool>" for a check about one tool
    requirement: int
    title: str
    status: Status
    reason: str
    basis: Basis = ""
    evidence: tuple[str, ...] = ()
    remedy: str = ""
    expires: date | None = None
    tool: str = ""
    applies: bool = True

    @property
    def check(self) -> str:
        return self.id.partition(":")[0]

    @property
    def is_gap(self) -> bool:
        return self.status not in ("pass", "waived")


def missing(reason: str, remedy: str = "") -> Finding:
    return Finding("missing", reason, remedy=remedy)


UNANSWERED = missing("Not answered.")
TOOLS_UNCONFIRMED = missing("The tools are not confirmed yet.", "Confirm the tools")


def judged(
    holds: bool,
    reason: str,
    *,
    measured: bool = False,
    evidence: Iterable[Exhibit | None] = (),
    remedy: str = "",
    expires: date | None = None,
) -> Finding:
    """A pass if `holds`, or else a fail. It is attested unless `measured`."""
    return Finding(
        "pass" if holds else "fail",
        reason,
        "measured" if measured else "attested",
        tuple(exhibit.mark for exhibit in evidence if exhibit),
        remedy,
        expires if holds else None,
    )
