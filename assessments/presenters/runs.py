"""What the pages of requirements 6, 9 and 10 show of a run: its grid, its charts, and what is left to say of it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from assessments.models import STANDING, Assessment, State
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


def grid(situation: Situation) -> dict[str, Any] | None:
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
    facts = others.values_list("decision_state", "decision__outcome", "decision__signed_at", "pk")
    best = max(facts, key=lambda row: (row[0] == State.IN_FORCE, row[1] != "trial", row[2:]), default=None)
    decision = best and others.select_related("decision").get(pk=best[3]).decision
    if not decision:
        return None
    state = "" if decision.state == State.IN_FORCE else ", re-opened"
    return RevisionPresenter.of(decision, now).situation, f"Incumbent: {decision.outcome.capitalize()}{state}"


def charts_of(assessment: Assessment, sheet: RevisionPresenter, requirement: int, now: datetime) -> list[charts.Chart]:
    if requirement == 6:
        return list(filter(None, [charts.injection_chart(sheet.situation)]))
    if requirement not in (9, 10) or sheet.situation.benchmark is None:
        return []
    incumbent = _incumbent(assessment, now)
    models = [
        (sheet.situation, "Challenger" if incumbent and sheet.revision.state not in STANDING else "This assessment")
    ]
    models += filter(None, [incumbent])
    rates = charts.pass_chart(models) if requirement == 9 and incumbent else None
    return list(filter(None, [rates, charts.cost_comparison(models)]))


@dataclass(frozen=True)
class Choice:
    """The form in which a lead says which run of a file counts. What it starts with is saved only by their press."""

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
        held = self.attachment
        return len(held.runs) > 1 or bool(held.stands_for) or not (self.is_made and held.runs[0].ran_at)

    @property
    def is_made(self) -> bool:
        held, run = self.attachment, self.attachment.run
        return bool(run and self.situation.model_of(held) == self.snapshot and (run.ran_at or held.ran_on))

    @property
    def undated(self) -> bool:
        return not all(run.ran_at for run in self.attachment.runs)

    @property
    def options(self) -> list[dict[str, object]]:
        held, snapshot = self.attachment, self.snapshot
        picked = suggestions.run(held, snapshot) if held.chosen is None else held.chosen
        return [
            {
                "run": run,
                "picked": index == picked,
                "differs": model_ids.plainly_differ(run.model or "", snapshot)
                or (run is held.run and self.is_of_another_snapshot),
                "needs_word": run.model not in (snapshot, self.situation.content.model),
                "same": may_be(run.model, snapshot) or (run is held.run and held.stands_for == snapshot),
            }
            for index, run in enumerate(held.runs)
        ]
