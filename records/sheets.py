"""All that a PDF is made from: a frozen revision, the checklist that it names, and its signatures."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from assessments import standing
from assessments.frozen import Frozen
from assessments.models import Revision, Signature, State
from assessments.submitting import freeze
from checklists.checklist import Checklist
from checklists.proposal import Proposal
from checklists.rule import evaluate
from teams.models import Member


@dataclass(frozen=True)
class Sheet:
    stage: Literal["draft", "in review", "signed"]  # a draft has no proposal, submitter or hash to print
    frozen: Frozen
    checklist: Checklist
    sha256: str = ""
    signatures: tuple[Signature, ...] = ()
    self_signed: bool = False


def signed(revision: Revision) -> Sheet:
    signatures = tuple(revision.signatures.filter(void=False).order_by("at", "pk"))
    return Sheet("signed", revision.frozen, revision.checklist, revision.sha256, signatures, not revision.independent)


def preview(revision: Revision, member: Member, now: datetime) -> Sheet:
    """A working revision as it stands."""
    if revision.state == State.IN_REVIEW:
        return replace(signed(revision), stage="in review", self_signed=False)
    at = standing.situation(revision, now)
    verdict = evaluate(at)
    at_the_ceiling = Proposal(outcome=verdict.ceiling, rationale="", until=at.today)
    return Sheet("draft", freeze(revision, at, verdict, at_the_ceiling, member), revision.checklist)
