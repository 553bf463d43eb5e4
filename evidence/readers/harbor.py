"""Harbor: a trial's `result.json`, a job's, or a zip of a job's folder. A trial counts once, wherever it appears."""

from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from pydantic import AliasChoices, Field

from evidence.readers.scoreboard import RunSubject, Scoreboard, Scores
from fieldkit.attempts import Attempt, total
from fieldkit.documents import BadFileError, Benchmark, Text
from fieldkit.files.archive import Archive
from fieldkit.files.fields import Amount, Count, ForeignModel, Name, Stamp
from fieldkit.files.incoming import IncomingFile
from fieldkit.files.validation import inside, validated

MARKS = ('"n_total_trials"', '"trial_uri"', '"task_checksum"')
CANCELLED = "CancelledError"
MAX_DEPTH = 20
FILE_NAMES = ("result.json", "results.json")


class TrialRow(NamedTuple):
    subject: RunSubject
    attempt: Attempt
    started: datetime | None
    scores: Scores


class TrialUsage(ForeignModel):
    n_input_tokens: Count | None = None  # includes cached tokens
    n_output_tokens: Count | None = None
    cost_usd: Amount | None = None


class ModelInfo(ForeignModel):
    name: Name


class Agent(ForeignModel):
    name: Name
    model_info: ModelInfo | None = None


class VerifierResult(ForeignModel):
    rewards: dict[str, float | None] | None = None


class TrialStep(ForeignModel):
    agent_result: TrialUsage | None = None
    exception_info: Any = None


class HarborTrial(TrialStep):
    task_name: Text
    trial_name: Text
    agent_info: Agent
    verifier_result: VerifierResult | None = None
    started_at: Stamp | None = None
    step_results: list[TrialStep] | None = None

    def row(self) -> TrialRow:
        steps: list[TrialStep] = [self, *(self.step_results or ())]
        used = [self.agent_result] if self.agent_result else [step.agent_result for step in steps if step.agent_result]
        costs = [usage.cost_usd for usage in used if usage.cost_usd]
        attempt = Attempt(
            self.task_name,
            passed=False,
            errored=any(step.exception_info is not None for step in steps),
            cost=sum(costs, Decimal(0)) if costs and len(costs) == len(used) else None,
            input_tokens=total([usage.n_input_tokens for usage in used]),
            output_tokens=total([usage.n_output_tokens for usage in used]),
        )
        model = self.agent_info.model_info.name if self.agent_info.model_info else None
        rewards = self.verifier_result.rewards if self.verifier_result else None
        return TrialRow(RunSubject(model, self.agent_info.name), attempt, self.started_at, rewards or {})


class EvalGroup(ForeignModel):
    reward_stats: dict[str, dict[float, list[Text]]] = {}  # the trials that got each value of each reward
    exception_stats: dict[str, list[Text]] = {}


class JobStats(TrialUsage):
    completed: Count = Field(default=0, validation_alias=AliasChoices("n_completed_trials", "n_trials"))
    n_cancelled_trials: Count = 0  # these count as completed too
    evals: dict[Text, EvalGroup] = {}  # by `agent__model__dataset`, or `agent__dataset`


class HarborJob(ForeignModel):
    started_at: Stamp | None = None
    n_total_trials: Count
    stats: JobStats
    trial_results: list[HarborTrial] = Field(default=[], fail_fast=True)

    def listed(self) -> dict[str, TrialRow]:
        """The trials that the job's statistics name."""
        rows = {}
        for key, group in self.stats.evals.items():
            agent, *rest = key.split("__")
            subject = RunSubject("__".join(rest[:-1]) or None, agent)
            errored = dict.fromkeys(name for names in group.exception_stats.values() for name in names)
            scores: dict[str, dict[str, float]] = {}
            for reward, by_value in group.reward_stats.items():
                for value, names in by_value.items():
                    for name in names:
                        scores.setdefault(name, {})[reward] = value
            for name in scores | errored:
                attempt = Attempt(_task_of(name), False, name in errored)
                rows[name] = TrialRow(subject, attempt, self.started_at, scores.get(name, {}))
        return rows


def read(file: IncomingFile) -> Benchmark | None:
    archive = file.archive(*FILE_NAMES)
    results = list(_results(archive)) if archive else list(filter(None, [_result(file.json(*MARKS))]))
    if not results:
        return None
    jobs = [result for result in results if isinstance(result, HarborJob)]
    trials = [trial for job in jobs for trial in job.trial_results] + [
        result for result in results if isinstance(result, HarborTrial)
    ]
    rows = {trial.trial_name: trial.row() for trial in trials}
    tasks = {_task_of(trial.trial_name): trial.task_name for trial in trials}
    board = Scoreboard("Harbor")
    for job in jobs:
        listed = job.listed()
        if not rows.keys() & listed.keys():
            _assign_usage(listed, job.stats)
        for name, row in listed.items():
            task = tasks.get(row.attempt.task, row.attempt.task)
            rows.setdefault(name, row._replace(attempt=row.attempt._replace(task=task)))
        if job.stats.completed < job.n_total_trials:
            board.unfinished(f"The job did not finish: {job.stats.completed:,} of {job.n_total_trials:,} trials ran.")
        elif job.stats.n_cancelled_trials or any(
            CANCELLED in group.exception_stats for group in job.stats.evals.values()
        ):
            board.unfinished("The job did not finish: some of its trials were cancelled.")
        if len(rows) < (ran := job.stats.completed):
            raise BadFileError(
                f"The job ran {ran:,} trials and names only {len(rows):,}. Add a zip of its whole folder."
            )
    for row in rows.values():
        board.add(*row)
    return board.reading()


def _result(document: object) -> HarborJob | HarborTrial | None:
    match document:
        case {"n_total_trials": _, "stats": _}:
            return validated(HarborJob, document)
        case {"trial_name": _, "agent_info": _} | {"trial_name": _, "verifier_result": _}:
            return validated(HarborTrial, document)
    return None


def _results(archive: Archive) -> Iterator[HarborJob | HarborTrial]:
    trial_folders: set[PurePosixPath] = set()
    names = []
    marked = False
    candidates = [
        name for name in archive.members if name.rpartition("/")[2] in FILE_NAMES and name.count("/") <= MAX_DEPTH
    ]
    for name in sorted(candidates, key=lambda name: name.count("/")):
        folder = PurePosixPath(name).parent
        # What lies deeper in a trial's folder was written by the agent under test.
        if trial_folders.isdisjoint(folder.parents):
            start = archive.start(name).decode(errors="replace")
            names.append(name)  # even without a mark, or a damaged trial would be passed over
            if any(mark in start for mark in MARKS):
                marked = True
                if '"n_total_trials"' not in start:
                    trial_folders.add(folder)
    for name, document in archive.documents(names if marked else []):
        with inside(name):
            result = _result(document)
        if result:
            yield result


def _task_of(trial_name: str) -> str:
    return trial_name.rpartition("__")[0] or trial_name


def _assign_usage(rows: dict[str, TrialRow], stats: JobStats) -> None:
    """Put a job's usage on its first trial. It is one sum, so it is of no use if the job tested several models."""
    if len({row.subject for row in rows.values()}) != 1:
        return
    cost, sent, received = stats.cost_usd, stats.n_input_tokens, stats.n_output_tokens
    for name, row in rows.items():
        rows[name] = row._replace(attempt=row.attempt._replace(cost=cost, input_tokens=sent, output_tokens=received))
        cost, sent, received = Decimal(0), 0, 0
