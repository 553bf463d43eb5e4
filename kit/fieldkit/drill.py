"""Rehearsing a rollback: switch to the fallback, time the recovery, and switch back."""

import time
from datetime import UTC, datetime
from decimal import ROUND_UP, Decimal
from pathlib import Path
from typing import Self

from pydantic import model_validator

from fieldkit.files.fields import Name
from fieldkit.own_formats import DrillFile
from fieldkit.plans import CannotRunError, NonEmpty, PlanTable, Seconds, load_plan, write_file
from fieldkit.processes import CommandResult, run_trusted, why_unrunnable
from fieldkit.signals import DeferredSignals, SignalReceivedError
from fieldkit.terminal import print_line

PROBE_INTERVAL_SECONDS = 0.2


class DrillPlan(PlanTable):
    fallback: Name
    target_seconds: Seconds
    before: NonEmpty
    rollback: NonEmpty
    probe: NonEmpty
    restore: NonEmpty
    command_seconds: Seconds = 300
    give_up_seconds: Seconds | None = None

    @model_validator(mode="after")
    def _check_give_up_seconds(self) -> Self:
        if self.max_wait < self.target_seconds:
            raise ValueError("give_up_seconds cannot be less than target_seconds")
        return self

    @property
    def max_wait(self) -> float:
        """How long to wait for a model to serve. Waiting past the target shows by how much it was missed."""
        return self.give_up_seconds or max(2 * self.target_seconds, 5)


class DrillFailedError(Exception):
    """The drill did not pass. The message says why."""


class DrillRunner:
    def __init__(self, path: Path, out: Path) -> None:
        self.plan = load_plan(DrillPlan, path)
        self.folder = path.absolute().parent
        self.out = out
        if out.exists() and out.samefile(path):
            raise CannotRunError("--out names the plan itself.")
        for key in ("before", "rollback", "probe", "restore"):
            if fault := why_unrunnable(getattr(self.plan, key), self.folder):
                raise CannotRunError(f"{path}: {key}: {fault}.")
        self.began = datetime.now(UTC)
        self.recovery: Decimal | None = None
        self.faults: list[str] = []
        self.interrupted = False
        self.before_passed_on_fallback = False  # then it cannot show that the restore worked

    def run(self) -> bool:
        """Rehearse, restore and write the evidence. Returns whether the drill passed."""
        # Written first, to fail early if it cannot be, and so that a killed drill leaves no older pass in the file.
        self._write(["The drill did not finish."])
        with DeferredSignals() as signals:
            try:
                self._rehearse(signals)
            except DrillFailedError as error:
                self.faults.append(str(error))
            except SignalReceivedError:
                self.interrupted = True
                self.faults.append("The drill was interrupted.")
            finally:
                self._restore()
            self._write(self.faults)
        return not self.faults

    def _rehearse(self, signals: DeferredSignals) -> None:
        plan = self.plan
        print_line("Checking that the candidate is serving.")
        if not (before := self._run(plan.before, signals)).succeeded:
            raise DrillFailedError(f"Void: the candidate was not serving; `before` {_report(before)}.")
        if (early := self._run(plan.probe, signals)).succeeded:
            raise DrillFailedError("Void: `probe` succeeded before the rollback, so it cannot show a recovery.")
        if early.status is None:
            raise DrillFailedError(f"Void: before the rollback, `probe` {_report(early)}, so it was not seen to fail.")
        print_line(f"Rolling back to {plan.fallback}.")
        began = time.monotonic()
        if not (rollback := run_trusted(plan.rollback, self.folder, plan.max_wait, signals)).succeeded:
            raise DrillFailedError(f"`rollback` {_report(rollback)}.")
        if not (probe := self._poll(plan.probe, began + plan.max_wait, signals)).succeeded:
            raise DrillFailedError(f"The fallback was not serving after {plan.max_wait:g} s; `probe` {_report(probe)}.")
        self.recovery = Decimal(time.monotonic() - began).quantize(Decimal("0.01"), ROUND_UP)
        self.before_passed_on_fallback = self._run(plan.before, signals).succeeded
        took = f"Recovered in {self.recovery} s against a target of {plan.target_seconds:g} s."
        if self.recovery > Decimal(str(plan.target_seconds)):
            raise DrillFailedError(took)
        print_line(took)

    def _restore(self) -> None:
        print_line("Restoring the candidate. Ctrl-C does not stop this.")
        if not (restore := self._run(self.plan.restore, None)).succeeded:
            self.faults.append(f"NOT RESTORED: `restore` {_report(restore)}. Check the system now.")
        elif not (serving := self._poll(self.plan.before, time.monotonic() + self.plan.max_wait, None)).succeeded:
            self.faults.append(f"NOT RESTORED: after `restore`, `before` {_report(serving)}. Check the system now.")
        elif self.before_passed_on_fallback:
            deadline = time.monotonic() + self.plan.max_wait
            if self._poll(self.plan.probe, deadline, None, success=False).succeeded:
                self.faults.append("NOT RESTORED: after `restore`, `probe` still succeeds. Check the system now.")

    def _run(self, command: str, signals: DeferredSignals | None) -> CommandResult:
        return run_trusted(command, self.folder, self.plan.command_seconds, signals)

    def _poll(
        self, command: str, deadline: float, signals: DeferredSignals | None, *, success: bool = True
    ) -> CommandResult:
        """Repeat the command until it succeeds (or, without `success`, fails) or the deadline passes."""
        while True:
            seconds = min(self.plan.command_seconds, max(deadline - time.monotonic(), 1))
            result = run_trusted(command, self.folder, seconds, signals)
            if result.succeeded == success or time.monotonic() >= deadline:
                return result
            time.sleep(PROBE_INTERVAL_SECONDS)

    def _write(self, faults: list[str]) -> None:
        file = DrillFile(
            ran_at=self.began,
            passed=not faults,
            recovery_seconds=self.recovery,
            fallback=self.plan.fallback,
            target_seconds=Decimal(str(self.plan.target_seconds)),
            notes=" ".join([f"Run by readygate drill, with a target of {self.plan.target_seconds:g} s.", *faults]),
        )
        write_file(self.out, file.dump())


def _report(result: CommandResult) -> str:
    """Print the end of the output, and return how the command ended. Output may hold secrets, so is not evidence."""
    for line in result.output.splitlines()[-10:]:
        print_line(f"  | {line:.200}")
    return result.ending
