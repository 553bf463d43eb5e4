"""The decision as page one states it, shortened to fit."""

import sys
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from assessments.services.coverage import describe_term
from checklists.concessions import Concession
from checklists.rule import Outcome
from checklists.situation import PROMPT_CHANGES
from records.pdf.record_data import RecordData


class PageLimits(NamedTuple):
    rows: int  # of waivers, and of signatures
    tools: int
    # In bytes of UTF-8, which follow the width of text better than characters do.
    prose: int
    name: int
    # Whether to show these two tables, whose facts are also on later pages.
    highlights: bool = False
    scores: bool = True


NO_LIMITS = PageLimits(sys.maxsize, sys.maxsize, sys.maxsize, sys.maxsize)
# Tried in turn until page one fits.
PAGE_LIMITS = (
    PageLimits(rows=8, tools=40, prose=1200, name=400, highlights=True),
    PageLimits(rows=8, tools=40, prose=1200, name=400),
    PageLimits(rows=4, tools=24, prose=420, name=400),
    PageLimits(rows=3, tools=12, prose=170, name=200),
    PageLimits(rows=2, tools=6, prose=90, name=200, scores=False),
    PageLimits(rows=1, tools=2, prose=40, name=80, scores=False),
    PageLimits(rows=0, tools=1, prose=12, name=27, scores=False),
    PageLimits(rows=0, tools=1, prose=12, name=12, scores=False),  # for the widest characters that there are
)
MIN_SNAPSHOT_BYTES = 27


class SignatureLine(NamedTuple):
    signer: str
    meaning: str
    at: datetime
    accepted: int


@dataclass(frozen=True)
class DecisionSummary:
    team: str
    system: str
    description: str
    model: str
    snapshot: str
    rationale: str
    terms: list[tuple[str, str]]
    routine_term: str  # empty where no prompts are pinned, or nothing is proposed to ship
    gap_owners: list[tuple[str, str]]
    withheld: list[str]
    more_withheld: int
    lowered_rates: list[Concession]  # never cut
    waivers: list[Concession]
    more_waivers: int
    submitted_by: str
    signatures: list[SignatureLine]
    more_signatures: int
    not_assessed: list[str]


def summarise(data: RecordData, limits: PageLimits) -> DecisionSummary:
    frozen = data.frozen
    proposal = frozen.proposal
    waivers = [concession for concession in frozen.concessions if concession.expires]
    withheld = frozen.withheld[: limits.tools]
    signatures = data.signatures[: limits.rows + 2]
    terms = [] if data.stage == "draft" else proposal.terms_in_words
    ships = data.stage != "draft" and proposal.outcome != Outcome.WAIT

    def prose(text: str) -> str:
        return truncate(text, limits.prose)

    def name(text: str) -> str:
        return truncate(text, limits.name)

    return DecisionSummary(
        team=name(frozen.team),
        system=name(frozen.system),
        description=truncate(frozen.system_description, limits.prose // 2),
        model=name(frozen.model),
        snapshot=truncate(frozen.snapshot, max(limits.name, MIN_SNAPSHOT_BYTES)),
        rationale=prose(proposal.rationale),
        terms=[(label, prose(text)) for label, text in terms],
        routine_term=describe_term(frozen.routine_runs) if ships and frozen.content.prompts else "",
        gap_owners=[
            (f"{number}. {data.checklist.numbered[number].title}", prose(owner))
            for number, owner in sorted(proposal.gap_owners.items())
        ],
        withheld=[name(tool) for tool in withheld],
        more_withheld=len(frozen.withheld) - len(withheld),
        lowered_rates=[concession for concession in frozen.concessions if not concession.expires],
        waivers=[
            replace(waiver, title=name(waiver.title), finding=prose(waiver.finding), reason=prose(waiver.reason))
            for waiver in waivers[: limits.rows]
        ],
        more_waivers=len(waivers[limits.rows :]),
        submitted_by=name(frozen.submitted_by),
        signatures=[
            SignatureLine(name(signature.signer), signature.meaning, signature.at, len(signature.accepted))
            for signature in signatures
        ],
        more_signatures=len(data.signatures) - len(signatures),
        # Only the lead's reason for pinning no prompts is cut, and never the topic that it follows.
        not_assessed=[
            topic if topic in data.checklist.not_assessed else truncate(topic, len(PROMPT_CHANGES) + limits.prose)
            for topic in data.situation.not_assessed
        ],
    )


def truncate(text: str, max_bytes: int) -> str:
    """The text within `max_bytes` of UTF-8, and an ellipsis if it was longer."""
    kept = text.encode()[:max_bytes].decode(errors="ignore")
    return text if kept == text else f"{kept.rstrip()}…"
