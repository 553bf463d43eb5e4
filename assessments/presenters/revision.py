"""A revision as pages show it: live while it is a draft, and as it was frozen from submission on."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from assessments.models import Assessment, Revision, State
from assessments.services import confirmations, validity
from assessments.services.causes import PinState
from checklists.checklist import Requirement
from checklists.content import Content, Exhibit
from checklists.findings import CheckResult
from checklists.progress import Progress, progress
from checklists.proposal import MEANINGS
from checklists.rule import Outcome, Verdict, evaluate
from checklists.situation import Situation

MAX_STEPS_SHOWN = 6


@dataclass(frozen=True)
class RevisionPresenter:
    revision: Revision
    situation: Situation
    verdict: Verdict

    @classmethod
    def of(cls, revision: Revision, now: datetime, *, pins: list[PinState] | None = None) -> "RevisionPresenter":
        """`pins` saves a draft's query, for a caller that has loaded them already."""
        if revision.state == State.DRAFT:
            situation = validity.load_situation(revision, now, pins)
            return cls(revision, situation, evaluate(situation))
        frozen = revision.frozen
        return cls(revision, Situation(revision.checklist, frozen.content, frozen.submitted_at), frozen.verdict)

    @classmethod
    def latest(cls, assessment: Assessment, now: datetime) -> "RevisionPresenter":
        revision = assessment.working or assessment.decision
        assert revision
        return cls.of(revision, now)

    @property
    def content(self) -> Content:
        return self.situation.content

    @property
    def is_draft(self) -> bool:
        return self.revision.state == State.DRAFT

    @cached_property
    def progress(self) -> list[Progress]:
        return progress(self.situation.checklist, self.verdict, final=not self.is_draft)

    @property
    def ceiling_meaning(self) -> str:
        return MEANINGS[self.verdict.ceiling]

    @property
    def outcomes(self) -> list[Outcome]:
        return list(Outcome)

    @cached_property
    def next_steps(self) -> dict[str, object] | None:
        """The best outcome that closing the nearest gaps would allow, and those gaps, one for each remedy."""
        between = self.verdict.between
        if not between:
            return None
        nearest = next(iter(between.values()))
        target = [outcome for outcome, needs in between.items() if set(needs) == set(nearest)][-1]
        needed = set(nearest)
        remedies: dict[str, CheckResult] = {}
        for gap in self.verdict.gaps:
            if gap.id in needed:
                remedies.setdefault(gap.remedy, gap)
        shown = [(gap, self.may_waive(gap)) for gap in list(remedies.values())[:MAX_STEPS_SHOWN]]
        return {"outcome": target, "gaps": shown, "more": len(remedies) - len(shown)}

    def may_waive(self, result: CheckResult) -> bool:
        waivable = self.situation.checklist.numbered[result.requirement].group != "foundation"
        return self.is_draft and waivable and result.status in ("fail", "missing")

    @cached_property
    def stale(self) -> list[tuple[Requirement, list[str]]]:
        stale = confirmations.stale_requirements(self.situation) if self.is_draft else {}
        return [(self.situation.checklist.numbered[number], causes) for number, causes in stale.items()]

    @property
    def staleness_etag(self) -> str:
        return confirmations.staleness_etag(self.situation)

    @cached_property
    def exhibits(self) -> dict[str, Exhibit]:
        """The evidence that check results cite, by hash."""
        return {
            exhibit.mark: exhibit
            for attachment in self.content.attachments
            for exhibit in (attachment, attachment.proof)
            if exhibit
        }
