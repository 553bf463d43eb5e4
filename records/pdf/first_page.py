"""The decision as page one states it, cut to the room that there is."""

import sys
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from checklists.proposal import Concession
from records.pdf.record_data import RecordData


class Room(NamedTuple):
    rows: int  # of waivers, and of signatures
    tools: int
    # In bytes of UTF-8, which follow the width of text better than characters do.
    prose: int
    name: int
    # The later pages give these anyway.
    highlights: bool = False
    scores: bool = True


WHOLE = Room(sys.maxsize, sys.maxsize, sys.maxsize, sys.maxsize)
# Tried in turn until page one fits.
ROOMS = (
    Room(rows=8, tools=40, prose=1200, name=400, highlights=True),
    Room(rows=8, tools=40, prose=1200, name=400),
    Room(rows=4, tools=24, prose=420, name=400),
    Room(rows=3, tools=12, prose=170, name=200),
    Room(rows=2, tools=6, prose=90, name=200, scores=False),
    Room(rows=1, tools=2, prose=40, name=80, scores=False),
    Room(rows=0, tools=1, prose=12, name=27, scores=False),  # for the widest characters that there are
)


class Signed(NamedTuple):
    signer: str
    meaning: str
    at: datetime
    accepted: int


@dataclass(frozen=True)
class Summary:
    team: str
    system: str
    description: str
    model: str
    snapshot: str
    rationale: str
    terms: list[tuple[str, str]]
    gap_owners: list[tuple[str, str]]
    withheld: list[str]
    more_withheld: int
    lowered_rates: list[Concession]  # never cut
    waivers: list[Concession]
    more_waivers: int
    submitted_by: str
    signatures: list[Signed]
    more_signatures: int


def summarise(sheet: RecordData, room: Room) -> Summary:
    frozen, proposal = sheet.frozen, sheet.frozen.proposal
    waivers = [concession for concession in frozen.concessions if concession.expires]
    withheld, signatures = frozen.withheld[: room.tools], sheet.signatures[: room.rows + 2]
    terms = [] if sheet.stage == "draft" else proposal.terms_in_words

    def prose(text: str) -> str:
        return cut(text, room.prose)

    def name(text: str) -> str:
        return cut(text, room.name)

    return Summary(
        team=name(frozen.team),
        system=name(frozen.system),
        description=cut(frozen.system_description, room.prose // 2),
        model=name(frozen.model),
        snapshot=name(frozen.snapshot),
        rationale=prose(proposal.rationale),
        terms=[(label, prose(text)) for label, text in terms],
        gap_owners=[
            (f"{number}. {sheet.checklist.numbered[number].title}", prose(owner))
            for number, owner in sorted(proposal.gap_owners.items())
        ],
        withheld=[name(tool) for tool in withheld],
        more_withheld=len(frozen.withheld) - len(withheld),
        lowered_rates=[concession for concession in frozen.concessions if not concession.expires],
        waivers=[
            replace(waiver, title=name(waiver.title), finding=prose(waiver.finding), reason=prose(waiver.reason))
            for waiver in waivers[: room.rows]
        ],
        more_waivers=len(waivers[room.rows :]),
        submitted_by=name(frozen.submitted_by),
        signatures=[Signed(name(one.signer), one.meaning, one.at, len(one.accepted)) for one in signatures],
        more_signatures=len(sheet.signatures) - len(signatures),
    )


def cut(text: str, most: int) -> str:
    """The text within that many bytes of UTF-8, and an ellipsis if it was longer."""
    kept = text.encode()[:most].decode(errors="ignore")
    return text if kept == text else f"{kept.rstrip()}…"
