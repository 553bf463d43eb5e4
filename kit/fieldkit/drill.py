"""Rehearsing a rollback: switch to the fallback, time the recovery, and switch back."""

import time
from datetime import UTC, datetime
from decimal import ROUND_UP, Decimal
from pathlib import Path
from typing import Self

from pydantic import model_validator

from fieldkit.files.fields import Name
from fieldkit.own_formats import DrillFile
from fieldkit.plans import CannotRunError, Filled, Seconds, Table, load, save
from fieldkit.processes import Ended, run_trusted, unrunnable
from fieldkit.signals import SignalReceivedError, Signals
from fieldkit.terminal import say

PAUSE = 0.2  # between probes


class DrillPlan(Table):
    fallback: Name
    target_seconds: Seconds
    before: Filled
    rollback: Filled
    probe: Filled
    restore: Filled
    command_seconds: Seconds = 300
    give_up_seconds: Seconds | None = None

    @model_validator(mode="after")
    def _waits_for_the_target(self) -> Self:
        if self.patience < self.target_seconds:
            raise ValueError("give_up_seconds cannot be less than target_seconds")
        return self

    @property
    def patience(self) -> float:
        """How long to wait for a model to serve. Waiting past the target shows by how much it was missed."""
        return self.give_up_seconds or max(2 * self.target_seconds, 5)


class DrillFailedError(Exception):
    """The drill did not pass. The message says why."""


class Drill:
    def __init__(self, path: Path, out: Path) -> None:
        self.plan, self.folder, self.out = load(DrillPlan, path), path.absolute().parent, out
        if out.exists() and out.samefile(path):
            raise CannotRunError("--out names the plan itself.")
        for key in ("before", "rollback", "probe", "restore"):
            if fault := unrunnable(getattr(self.plan, key), self.folder):
                raise CannotRunError(f"{path}: {key}: {fault}.")
        self.began = datetime.now(UTC)
        self.recovery: Decimal | None = None
        self.faults: list[str] = []
        self.interrupted = False
        self.before_is_blind = False  # it succeeded on the fallback too, so it cannot show the restore

    def run(self) -> bool:
        """Rehearse, restore and write the evidence. Returns whether the drill passed."""
        # Shows that the file can be written before anything is switched, and leaves no earlier pass after a kill.
        self._write(["The drill did not finish."])
        with Signals() as signals:
            try:
                self._rehearse(signals)
            except DrillFailedError as failure:
                self.faults.append(str(failure))
            except SignalReceivedError:
                self.interrupted = True
                self.faults.append("The drill was interrupted.")
            finally:
                self._restore()
            self._write(self.faults)
        return not self.faults

    def _rehearse(self, signals: Signals) -> None:
        plan = self.plan
        say("Checking that the candidate is serving.")
        if not (before := self._run(plan.before, signals)).succeeded:
            raise DrillFailedError(f"Void: the candidate was not serving; `before` {_told(before)}.")
        if (early := self._run(plan.probe, signals)).succeeded:
            raise DrillFailedError("Void: `probe` succeeded before the rollback, so it cannot show a recovery.")
        if early.status is None:
            raise DrillFailedError(f"Void: before the rollback, `probe` {_told(early)}, so it was not seen to fail.")
        say(f"Rolling back to {plan.fallback}.")
        began = time.monotonic()
        if not (rollback := run_trusted(plan.rollback, self.folder, plan.patience, signals)).succeeded:
            raise DrillFailedError(f"`rollback` {_told(rollback)}.")
        if not (probe := self._await(plan.probe, began + plan.patience, signals)).succeeded:
            raise DrillFailedError(f"The fallback was not serving after {plan.patience:g} s; `probe` {_told(probe)}.")
        self.recovery = Decimal(time.monotonic() - began).quantize(Decimal("0.01"), ROUND_UP)
        self.before_is_blind = self._run(plan.before, signals).succeeded
        took = f"Recovered in {self.recovery} s against a target of {plan.target_seconds:g} s."
        if self.recovery > Decimal(str(plan.target_seconds)):
            raise DrillFailedError(took)
        say(took)

    def _restore(self) -> None:
        say("Restoring the candidate. Ctrl-C does not stop this.")
        if not (restore := self._run(self.plan.restore, None)).succeeded:
            self.faults.append(f"NOT RESTORED: `restore` {_told(restore)}. Check the system now.")
        elif not (back := self._await(self.plan.before, time.monotonic() + self.plan.patience, None)).succeeded:
            self.faults.append(f"NOT RESTORED: after `restore`, `before` {_told(back)}. Check the system now.")
        elif self.before_is_blind:
            deadline = time.monotonic() + self.plan.patience
            if self._await(self.plan.probe, deadline, None, success=False).succeeded:
                self.faults.append("NOT RESTORED: after `restore`, `probe` still succeeds. Check the system now.")

    def _run(self, command: str, signals: Signals | None) -> Ended:
        return run_trusted(command, self.folder, self.plan.command_seconds, signals)

    def _await(self, command: str, deadline: float, signals: Signals | None, *, success: bool = True) -> Ended:
        """Repeat the command until it succeeds (or, without `success`, fails) or the deadline passes."""
        while True:
            seconds = min(self.plan.command_seconds, max(deadline - time.monotonic(), 1))
            ended = run_trusted(command, self.folder, seconds, signals)
            if ended.succeeded == success or time.monotonic() >= deadline:
                return ended
            time.sleep(PAUSE)

    def _write(self, faults: list[str]) -> None:
        file = DrillFile(
            ran_at=self.began,
            passed=not faults,
            recovery_seconds=self.recovery,
            fallback=self.plan.fallback,
            notes=" ".join([f"Run by readygate drill, with a target of {self.plan.target_seconds:g} s.", *faults]),
        )
        save(self.out, file.dump())


def _told(ended: Ended) -> str:
    """How a command ended, for the evidence. Its output may hold secrets, so that goes to the terminal alone."""
    for line in ended.output.splitlines()[-10:]:
        say(f"  | {line:.200}")
    return ended.how
