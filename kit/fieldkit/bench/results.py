"""What a journal comes to: an evidence file for each model, and the closing table."""

import hashlib
import re
from collections import Counter, defaultdict
from decimal import Decimal

from fieldkit.bench.fixtures import Source
from fieldkit.bench.journal import Entry
from fieldkit.bench.plan import BenchPlan
from fieldkit.own_formats import UNFINISHED, AttemptEntry, BenchmarkFile, HarnessFlags
from fieldkit.wording import dollars


def file_names(models: list[str]) -> dict[str, str]:
    """A safe name for each model's evidence, distinct even where letter case is ignored."""
    stems = {model: re.sub(r"[^A-Za-z0-9._-]|^\.", "_", model) for model in models}
    uses = Counter(stem.lower() for stem in stems.values())
    return {
        model: f"{stem}-{hashlib.sha256(model.encode()).hexdigest():.8}.json"
        if uses[stem.lower()] > 1
        else f"{stem}.json"
        for model, stem in stems.items()
    }


def cost(starts: list[Entry]) -> Decimal | None:
    """What one attempt cost, with its interrupted starts. Zero is unknown: a gateway says it of an unpriced model."""
    charges = [entry.charge for entry in starts if entry.charge and not entry.charge.doubt]
    return sum(charge.dollars for charge in charges) or None if len(charges) == len(starts) else None


class Results:
    """One model's part of a run."""

    def __init__(self, model: str, plan: BenchPlan, sources: list[Source], entries: list[Entry]) -> None:
        self.model, self._plan, self._sources = model, plan, sources
        self.entries = [entry for entry in entries if entry.model == model]
        self.starts: dict[tuple[str, int], list[Entry]] = defaultdict(list)
        for entry in self.entries:
            self.starts[entry.task, entry.number].append(entry)
        self.verdicts = {(entry.task, entry.number): entry.verdict for entry in self.entries if entry.verdict}
        self.passes = sum(verdict.outcome == "passed" for verdict in self.verdicts.values())
        self.left = plan.attempts_each - len(self.verdicts)
        costs = [cost(starts) for starts in self.starts.values()]
        self.spend = None if None in costs else sum(filter(None, costs), Decimal(0))
        self.per_pass = self.spend / self.passes if self.spend and self.passes and not self.left else None

    def evidence(self) -> BenchmarkFile:
        """An attempt that was not made is listed as an error of unknown cost, so part of a run never passes."""
        attempts = []
        for task in self._plan.tasks:
            for number in range(1, self._plan.attempts + 1):
                verdict = self.verdicts.get((task.name, number))
                outcome = verdict.outcome if verdict else "errored"
                spent = cost(self.starts[task.name, number]) if verdict else None
                attempts.append(
                    AttemptEntry(
                        task=task.name, passed=outcome == "passed", errored=outcome == "errored", cost_usd=spent
                    )
                )
        return BenchmarkFile(
            model=self.model,
            ran_at=self.entries[0].began,
            complete=False if self.left else None,
            harness=self._harness(),
            spend_source="gateway" if self._plan.gateway else "client",
            attempts=attempts,
            notes="\n".join(self._notes()),
        )

    def _harness(self) -> HarnessFlags:
        tried = {task for (task, _), verdict in self.verdicts.items() if verdict.negative_ran}
        # The dry run has tried a seeded task's negative test on the clean copy.
        negatives = all(task.negative and (task.seed or task.name in tried) for task in self._plan.tasks)
        return HarnessFlags(
            fresh_fixture=True,
            protected_files=all(task.protected for task in self._plan.tasks) or None,
            negative_test=negatives or None,
            dry_run=True,
            command_decides=True,
        )

    def _notes(self) -> list[str]:
        notes = ["Run by readygate bench."]
        if self.left:
            notes.append(f"{UNFINISHED}, which are listed as errors: {self.left}.")
        if self.left and self.spend:
            notes.append(f"Spent so far: {dollars(self.spend)}.")
        if restarts := len(self.entries) - len(self.verdicts):
            notes.append(f"Interrupted starts, whose cost is added to the attempt that replaces them: {restarts}.")
        notes += [f"{source.task.name}: commit {source.commit}." for source in self._sources]
        return notes + [
            f"{task}, attempt {number}: {verdict.outcome}: {verdict.reason}."
            for (task, number), verdict in self.verdicts.items()
            if verdict.reason
        ]


def table(results: list[Results]) -> list[str]:
    """Cheapest per passing task first; then those with no such price, by their passes."""
    rows = [("Model", "Passed", "Spend", "Per passing task")]
    for one in sorted(results, key=lambda one: (one.per_pass is None, one.per_pass or 0, -one.passes)):
        unpriced = f"unfinished, {one.left} to go" if one.left else "unknown" if one.passes else "no passes"
        spend = dollars(one.spend) if one.spend else "unknown" if one.entries else "none"
        price = dollars(one.per_pass) if one.per_pass else unpriced
        rows.append((one.model, f"{one.passes} of {len(one.verdicts)}", spend, price))
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], others)]) for row in rows]
