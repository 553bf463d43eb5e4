"""The decision as page one states it, cut to the room that there is."""

import sys
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from checklists.proposal import Concession
from records.sheets import Sheet


class Room(NamedTuple):
    rows: int  # of waivers, and of signatures
    tools: int
    prose: int  # characters of a rationale, term or reason
    name: int


WHOLE = Room(*[sys.maxsize] * 4)
# Tried in turn until page one fits. The last is for text in the widest characters that there are.
ROOMS = (Room(8, 40, 1200, 400), Room(4, 24, 420, 400), Room(3, 12, 170, 200), Room(2, 4, 70, 200), Room(1, 1, 12, 24))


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


def summarise(sheet: Sheet, room: Room) -> Summary:
    frozen, proposal = sheet.frozen, sheet.frozen.proposal
    waivers = [concession for concession in frozen.concessions if concession.expires]
    withheld, signatures = frozen.withheld[: room.tools], sheet.signatures[: room.rows + 2]
    terms = [] if sheet.stage == "draft" else proposal.terms_in_words

    def prose(text: str) -> str:
        return _cut(text, room.prose)

    def name(text: str) -> str:
        return _cut(text, room.name)

    return Summary(
        team=name(frozen.team),
        system=name(frozen.system),
        description=_cut(frozen.system_description, room.prose // 2),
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


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most].rstrip()}…"
