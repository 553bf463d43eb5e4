"""A whole run: the dry run, then each attempt in turn, within the budget."""

import itertools
from datetime import UTC, datetime
from pathlib import Path

from fieldkit.bench import dry_run, fixtures, journal, results
from fieldkit.bench.gateway import Charge, Figure, GatewayError, Meter, key_of
from fieldkit.bench.journal import Entry, Journal
from fieldkit.bench.judging import Trial
from fieldkit.bench.plan import BenchPlan
from fieldkit.bench.shell import Shell
from fieldkit.documents import storable
from fieldkit.plans import CannotRunError, load, save
from fieldkit.signals import SignalReceivedError, Signals
from fieldkit.terminal import say
from fieldkit.wording import dollars


class RunStoppedError(Exception):
    """The run is unfinished and can be resumed. The message says how."""


class Bench:
    def __init__(self, path: Path, signals: Signals) -> None:
        self.plan = load(BenchPlan, path)
        self.sources = fixtures.locate(self.plan, path.absolute())
        key = key_of(self.plan.gateway)
        self.shell = Shell(self.plan, path.absolute().parent, key, signals)
        self.meter = self.plan.gateway and Meter(self.plan.gateway, key, signals)
        self._fingerprint = journal.fingerprint(self.plan, self.sources, key)

    def dry_run(self) -> None:
        """Raises `CannotRunError` unless every task can be trusted and the gateway answers."""
        say("Dry run")
        for source in self.sources:
            shown = dry_run.rehearse(source, self.shell)
            say(f"  {source.task.name} at {source.commit:.12}: {shown}.")
        if not (self.plan.gateway and self.meter):
            say("  There is no gateway, so the cost will be unknown and no budget applies.")
            return
        try:
            self.meter.read()
        except GatewayError as error:
            raise CannotRunError(f"gateway: {error}") from None
        say(f"  The gateway answers. The budget is {dollars(self.plan.budget_usd)}.")
        if (variable := self.plan.gateway.key_env) and not self.shell.shares_key:
            say(f"  The agent is not given {variable}. If it needs it, start its command with {variable}=${variable}.")

    def run(self, out: Path) -> None:
        """Make the attempts that the folder's journal lacks. May raise `RunStoppedError` or `SignalReceivedError`."""
        with journal.opened(out, self._fingerprint) as progress:
            Run(self, progress, out).finish()


class Run:
    def __init__(self, bench: Bench, progress: Journal, out: Path) -> None:
        self._bench, self._plan, self._journal, self._out = bench, bench.plan, progress, out
        self._names = results.file_names(self._plan.models)
        self._figure: Figure | None = None  # the gateway's, as last settled

    def finish(self) -> None:
        planned = list(itertools.product(self._plan.models, self._bench.sources, range(1, self._plan.attempts + 1)))
        made = sum(1 for entry in self._journal.entries if entry.verdict)
        if made < len(planned):
            self._bench.dry_run()
        if self._journal.entries:
            say(f"Resuming the run in {self._out}: {made} of {len(planned)} attempts are already made.")
        try:
            self._settle()
            for place, (model, source, number) in enumerate(planned[made:], made + 1):
                self._keep_to_budget()
                say(f"[{place}/{len(planned)}] {model}, {source.task.name}, attempt {number}")
                self._attempt(model, source, number)
        except SignalReceivedError:
            if self._journal.unsettled:
                say("Waiting for the gateway's figure. Ctrl-C again leaves that until the run is resumed.")
                self._settle()
            raise
        finally:
            self._conclude()

    def _keep_to_budget(self) -> None:
        if (spent := self._journal.spent) >= self._plan.budget_usd:
            raise RunStoppedError(
                f"{dollars(spent)} is spent, and the budget is {dollars(self._plan.budget_usd)}. "
                "Raise budget_usd and run the same command to resume."
            )

    def _attempt(self, model: str, source: fixtures.Source, number: int) -> None:
        shell = self._bench.shell
        if self._bench.meter and not self._figure:
            self._read_meter(None)
        entry = Entry(model=model, task=source.task.name, number=number, began=datetime.now(UTC), before=self._figure)
        with source.copy() as folder:
            trial = Trial(source.task, folder, shell)
            self._journal.entries.append(entry)
            self._save(model)  # before any spend, so that even a kill loses none
            verdict = trial.attempt(self._plan.agent, model)
            # The agent chooses file names, which a reason may quote.
            entry.verdict = verdict = verdict._replace(reason=storable(shell.without_key(verdict.reason)))
            self._save(model)
        log = self._out / "logs" / f"{len(self._journal.entries):04}.log"
        save(log, "".join([f"{model}, {entry.task}, attempt {number}\n", *trial.transcript]).encode())
        took = f"{verdict.outcome} in {(datetime.now(UTC) - entry.began).total_seconds():.1f} s"
        say(f"  {took}: {verdict.reason}. See {log}" if verdict.reason else f"  {took}")
        self._settle()

    def _settle(self) -> None:
        if not (entry := self._journal.unsettled):
            return
        entry.charge = charge = self._read_meter(entry.before)
        self._save(entry.model)
        if charge.dollars and not charge.doubt:
            say(f"  cost {dollars(charge.dollars)}; {dollars(self._journal.spent)} so far")
        elif charge.doubt or entry.verdict:
            say(f"  cost unknown: {charge.doubt or 'the gateway charged nothing, so the budget cannot count it'}")

    def _read_meter(self, before: Figure | None) -> Charge:
        assert self._bench.meter
        try:
            self._figure, charge = self._bench.meter.settle(before)
        except GatewayError as error:
            raise RunStoppedError(
                f"{error} Without it the budget cannot be kept. Run the same command to resume."
            ) from None
        return charge

    def _save(self, model: str) -> None:
        save(self._out / journal.FILE, self._journal.model_dump_json().encode())
        self._write(self._results(model))

    def _results(self, model: str) -> results.Results:
        return results.Results(model, self._plan, self._bench.sources, self._journal.entries)

    def _write(self, one: results.Results) -> Path:
        path = self._out / self._names[one.model]
        save(path, one.evidence().dump())
        return path

    def _conclude(self) -> None:
        every = [self._results(model) for model in self._plan.models]
        for line in ["", *(f"Wrote {self._write(one)}" for one in every if one.entries), "", *results.table(every)]:
            say(line)
