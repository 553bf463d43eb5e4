"""A Chaos Toolkit journal, as a rollback drill. Its own `completed` and `succeeded` only say that something ran."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from pydantic import StrictBool

from fieldkit.documents import Drill
from fieldkit.files.fields import ForeignModel, Stamp, brief, in_utc
from fieldkit.files.incoming import IncomingFile
from fieldkit.files.validation import validated

MAX_FAULTS_SHOWN = 10


class ActivityProvider(ForeignModel):
    type: str = ""


class Activity(ForeignModel):
    name: str = ""
    type: str = ""
    provider: ActivityProvider | None = None
    dry: Any = None


class ChaosStep(ForeignModel):
    activity: Activity
    status: str | None = None
    output: Any = None
    start: Stamp | None = None
    end: Stamp | None = None

    def fault(self) -> str | None:
        code = self.output.get("status") if isinstance(self.output, dict) else None
        provider = self.activity.provider.type if self.activity.provider else ""
        if self.status != "succeeded":
            return "failed"
        if _is_dry(self.activity.dry) or (provider in ("process", "http") and self.output is None):
            return "did not run"
        if isinstance(code, int) and code != 0 and (provider == "process" or not 200 <= code < 400):
            return f"ended with status {brief(str(code))}"
        return None


class SteadyState(ForeignModel):
    steady_state_met: StrictBool | None = None


class SteadyStates(ForeignModel):
    before: SteadyState | None = None
    after: SteadyState | None = None
    during: list[SteadyState | None] | None = None


class Experiment(ForeignModel):
    dry: Any = None
    rollbacks: list[Any] | None = None


class ChaosJournal(ForeignModel):
    experiment: Experiment
    start: Stamp  # in UTC, though old versions do not say so
    status: str | None
    deviated: StrictBool = False
    steady_states: SteadyStates | None = None
    run: list[ChaosStep] = []
    rollbacks: list[ChaosStep] = []

    def faults(self) -> Iterator[str]:
        states = self.steady_states or SteadyStates()
        if self.status != "completed":
            yield f"The experiment did not complete: its status is “{brief(str(self.status))}”."
        if _is_dry(self.experiment.dry):
            yield "It was a dry run."
        if self.deviated or any(state and not state.steady_state_met for state in states.during or ()):
            yield "The system deviated from its steady state."
        for when, state in (("before", states.before), ("after", states.after)):
            if not (state and state.steady_state_met):
                yield f"The steady state was not {'met' if state else 'checked'} {when} the method."
        for step in self.run:
            if step.activity.type == "action" and step.status != "succeeded":
                yield f"The action “{brief(step.activity.name)}” failed."
        if not self.rollbacks:
            yield "No rollback ran."
        elif len(self.rollbacks) < len(self.experiment.rollbacks or ()):
            yield "Not every rollback ran."
        for step in self.rollbacks:
            if fault := step.fault():
                yield f"The rollback “{brief(step.activity.name)}” {fault}."

    def rollback_seconds(self) -> Decimal | None:
        times = [in_utc(time) for step in self.rollbacks for time in (step.start, step.end) if time]
        if not times or len(times) < 2 * len(self.rollbacks):
            return None
        return Decimal(str((max(times) - min(times)).total_seconds()))


def read(file: IncomingFile) -> Drill | None:
    match document := file.json('"chaoslib-version"'):
        case {"chaoslib-version": _} | {"experiment": _, "steady_states": _}:
            journal = validated(ChaosJournal, document)
            faults = tuple(journal.faults())
            return Drill(
                format="Chaos Toolkit",
                ran_at=in_utc(journal.start),
                passed=not faults,
                recovery_seconds=journal.rollback_seconds(),
                recovery_measured=False,  # the journal probes before it rolls back, never after
                notes=faults[:MAX_FAULTS_SHOWN],
            )
    return None


def _is_dry(setting: object) -> bool:
    return bool(setting) and setting not in ("no-dry", "pause")
