"""What requirements 6, 9 and 10 show of a run: its grid, its charts, and the form for its details."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from assessments.models import STANDING, Assessment, Revision, State
from assessments.presenters import charts
from assessments.presenters.revision import RevisionPresenter
from assessments.services import suggestions
from checklists import model_ids
from checklists.content import Attachment
from checklists.model_ids import may_be
from checklists.situation import Situation
from evidence import grids
from evidence.models import Evidence
from fieldkit.documents import Benchmark

MAX_TASKS_SHOWN = 20


def benchmark_grid(situation: Situation) -> dict[str, Any] | None:
    attachment = situation.latest("benchmark")
    if attachment is None or situation.benchmark is None:
        return None
    reading = Evidence.objects.get(pk=attachment.evidence).reading
    assert isinstance(reading, Benchmark)
    rows = grids.rows(reading, attachment.chosen or 0)
    shown = rows[:MAX_TASKS_SHOWN]
    return {"attachment": attachment, "rows": shown, "more": len(rows) > len(shown), "notes": reading.notes}


def _incumbent(assessment: Assessment, now: datetime) -> tuple[Situation, str] | None:
    """The decision under which the system runs another model: in force before re-opened, production before a trial."""
    others = Assessment.objects.filter(system=assessment.system_id, decision_state__in=STANDING)
    others = others.exclude(pk=assessment.pk).exclude(decision__outcome="wait")
    candidates = others.values_list("decision_state", "decision__outcome", "decision__signed_at", "decision")
    ranked = [(state == State.IN_FORCE, outcome != "trial", at, pk) for state, outcome, at, pk in candidates]
    if not ranked:
        return None
    decision = Revision.objects.get(pk=max(ranked)[-1])
    state = "" if decision.state == State.IN_FORCE else ", re-opened"
    return RevisionPresenter.of(decision, now).situation, f"Incumbent: {decision.outcome.capitalize()}{state}"


def requirement_charts(
    assessment: Assessment, presenter: RevisionPresenter, requirement: int, now: datetime
) -> list[charts.Chart]:
    if requirement == 6:
        return list(filter(None, [charts.injection_chart(presenter.situation)]))
    if requirement not in (9, 10) or presenter.situation.benchmark is None:
        return []
    incumbent = _incumbent(assessment, now)
    models = [
        (
            presenter.situation,
            "Challenger" if incumbent and presenter.revision.state not in STANDING else "This assessment",
        )
    ]
    models += filter(None, [incumbent])
    rates = charts.pass_chart(models) if requirement == 9 and incumbent else None
    return list(filter(None, [rates, charts.cost_comparison(models)]))


@dataclass(frozen=True)
class RunChoice:
    """The form in which a lead says which run of a file counts. Its preselected values count only once submitted."""

    attachment: Attachment
    situation: Situation

    @property
    def snapshot(self) -> str:
        return self.situation.content.snapshot

    @property
    def is_of_another_snapshot(self) -> bool:
        return self.situation.of_another_snapshot(self.attachment)

    @property
    def is_needed(self) -> bool:
        attachment = self.attachment
        return (
            len(attachment.runs) > 1 or bool(attachment.stands_for) or not (self.is_made and attachment.runs[0].ran_at)
        )

    @property
    def is_made(self) -> bool:
        attachment = self.attachment
        run = attachment.run
        return bool(run and self.situation.model_of(attachment) == self.snapshot and (run.ran_at or attachment.ran_on))

    @property
    def undated(self) -> bool:
        return not all(run.ran_at for run in self.attachment.runs)

    @property
    def options(self) -> list[dict[str, object]]:
        attachment = self.attachment
        snapshot = self.snapshot
        picked = suggestions.run(attachment, snapshot) if attachment.chosen is None else attachment.chosen
        return [
            {
                "run": run,
                "picked": index == picked,
                "differs": model_ids.plainly_differ(run.model or "", snapshot)
                or (run is attachment.run and self.is_of_another_snapshot),
                "needs_confirming": run.model not in (snapshot, self.situation.content.model),
                "same": may_be(run.model, snapshot) or (run is attachment.run and attachment.stands_for == snapshot),
            }
            for index, run in enumerate(attachment.runs)
        ]
