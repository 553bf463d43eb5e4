"""Harbor: a trial's `result.json`, a job's, or a zip of a job's folder. A trial counts once, wherever it appears."""

from collections import Counter, defaultdict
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
from fieldkit.wording import counted

MARKS = ('"n_total_trials"', '"trial_uri"', '"task_checksum"')
CANCELLED = "CancelledError"
MAX_DEPTH = 20
FILE_NAMES = ("result.json", "results.json")
CUT_NAME_LENGTH = 31  # a trial's name keeps 32 characters of its task's, less a hyphen at the end
ADD_ZIP = "Add a zip of the job's whole folder."


class TrialRow(NamedTuple):
    subject: RunSubject
    attempt: Attempt
    started: datetime | None
    scores: Scores

    def with_task(self, task: str) -> "TrialRow":
        return self._replace(attempt=self.attempt._replace(task=task))

    def with_usage(self, cost: Decimal | None, sent: int | None, received: int | None) -> "TrialRow":
        return self._replace(attempt=self.attempt._replace(cost=cost, input_tokens=sent, output_tokens=received))


class TrialUsage(ForeignModel):
    n_input_tokens: Count | None = None  # includes cached tokens
    n_output_tokens: Count | None = None
    cost_usd: Amount | None = None


class ModelInfo(ForeignModel):
    name: Name


class Agent(ForeignModel):
    name: Name
    model_info: ModelInfo | None = None


class AgentConfig(ForeignModel):
    model_name: Any = None  # with its provider
    options: Any = Field(default=None, validation_alias=AliasChoices("kwargs"))  # may hold secrets: never shown


class TrialConfig(ForeignModel):
    agent: AgentConfig | None = None


class ExceptionInfo(ForeignModel):
    exception_type: Text = ""


class VerifierResult(ForeignModel):
    rewards: dict[str, float | None] | None = None


class TrialStep(ForeignModel):
    agent_result: TrialUsage | None = None
    exception_info: ExceptionInfo | None = None


class HarborTrial(TrialStep):
    task_name: Text
    trial_name: Text
    agent_info: Agent
    config: TrialConfig | None = None
    verifier_result: VerifierResult | None = None
    started_at: Stamp | None = None
    step_results: list[TrialStep] | None = None

    @property
    def subject(self) -> RunSubject:
        model = self.agent_info.model_info
        return RunSubject(model.name if model else None, self.agent_info.name)

    @property
    def exceptions(self) -> list[str]:
        steps: list[TrialStep] = [self, *(self.step_results or ())]
        return [step.exception_info.exception_type for step in steps if step.exception_info]

    def row(self) -> TrialRow:
        steps = self.step_results or ()
        used = [self.agent_result] if self.agent_result else [step.agent_result for step in steps if step.agent_result]
        costs = [usage.cost_usd for usage in used if usage.cost_usd]
        attempt = Attempt(
            self.task_name,
            passed=False,
            errored=bool(self.exceptions),
            cost=sum(costs, Decimal(0)) if costs and len(costs) == len(used) else None,
            input_tokens=total([usage.n_input_tokens for usage in used]),
            output_tokens=total([usage.n_output_tokens for usage in used]),
        )
        rewards = self.verifier_result.rewards if self.verifier_result else None
        return TrialRow(self.subject, attempt, self.started_at, rewards or {})


class EvalGroup(ForeignModel):
    reward_stats: dict[str, dict[float, list[Text]]] = {}  # the trials that got each value of each reward
    exception_stats: dict[str, list[Text]] = {}

    def scores(self) -> dict[str, dict[str, float]]:
        """The rewards of each trial that it names. One that only raised an exception has none."""
        scores: dict[str, dict[str, float]] = {}
        for reward, by_value in self.reward_stats.items():
            for value, names in by_value.items():
                for name in names:
                    scores.setdefault(name, {})[reward] = value
        for names in self.exception_stats.values():
            for name in names:
                scores.setdefault(name, {})
        return scores


class JobStats(TrialUsage):
    completed: Count = Field(default=0, validation_alias=AliasChoices("n_completed_trials", "n_trials"))
    n_cancelled_trials: Count = 0  # these count as completed too
    n_retries: Count = 0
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
            subject, _ = _split_key(key)
            errored = {name for names in group.exception_stats.values() for name in names}
            for name, scores in group.scores().items():
                rows[name] = TrialRow(subject, Attempt(_task_of(name), False, name in errored), self.started_at, scores)
        return rows

    def namesakes(self) -> dict[str, str]:
        """The dataset of each trial whose task shares its name with a task of another dataset."""
        if len({_split_key(key)[1] for key in self.stats.evals}) < 2:
            return {}
        datasets = {name: _split_key(key)[1] for key, group in self.stats.evals.items() for name in group.scores()}
        by_task = defaultdict(set)
        for name, dataset in datasets.items():
            by_task[_task_of(name)].add(dataset)
        return {name: dataset for name, dataset in datasets.items() if len(by_task[_task_of(name)]) > 1}


def read(file: IncomingFile) -> Benchmark | None:
    archive = file.archive(*FILE_NAMES)
    begun = _begun_trials(archive) if archive else set()
    results = list(_results(archive, begun)) if archive else list(filter(None, [_result(file.json(*MARKS))]))
    if not results:
        return None
    jobs = [result for result in results if isinstance(result, HarborJob)]
    trials = [trial for job in jobs for trial in job.trial_results] + [
        result for result in results if isinstance(result, HarborTrial)
    ]
    board = Scoreboard("Harbor")
    rows = _rows(jobs, trials, board)
    for row in rows.values():
        board.add(*row)
    _note_what_is_missing(jobs, trials, board)
    if archive and (lost := sum(folder.name not in rows for folder in _without_results(archive, begun))):
        board.unfinished(f"The job did not finish: {counted(lost, 'trial')} began and left no result.")
    if _mixes_settings(trials):
        board.notes.append("Trials of one agent and model with different settings or providers count as one run.")
    return board.reading()


def _rows(jobs: list[HarborJob], trials: list[HarborTrial], board: Scoreboard) -> dict[str, TrialRow]:
    """Each trial by its name, from its own result or else from its job's statistics."""
    rows = {trial.trial_name: trial.row() for trial in trials}
    tasks = {_task_of(trial.trial_name): trial.task_name for trial in trials}
    listings = [job.listed() for job in jobs]
    # A job does not name a trial that has neither a reward nor an exception.
    unlisted = len(set(rows).difference(*listings))
    for job, listed in zip(jobs, listings, strict=True):
        ran = job.stats.completed
        if (known := len(listed) + unlisted) < ran:
            raise BadFileError(f"The job ran {counted(ran, 'trial')} and names only {known:,}. {ADD_ZIP}")
        unlisted -= max(ran - len(listed), 0)
        if rows.keys().isdisjoint(listed):
            _assign_usage(listed, job.stats, board)
            _note_cut_names(listed, board)
        for name, row in listed.items():
            if name not in rows:
                rows[name] = row.with_task(tasks[row.attempt.task]) if row.attempt.task in tasks else row
        for name, dataset in job.namesakes().items():
            rows[name] = rows[name].with_task(f"{dataset}/{rows[name].attempt.task}")
        if job.stats.n_retries:
            discarded = counted(job.stats.n_retries, "attempt")
            board.notes.append(f"Left out: {discarded} that Harbor retried and deleted, so the spend is unknown.")
            rows.update({name: rows[name].with_usage(None, None, None) for name in listed})
    return rows


def _note_what_is_missing(jobs: list[HarborJob], trials: list[HarborTrial], board: Scoreboard) -> None:
    if not jobs:
        board.notes.append(f"Without the job's own result.json, nothing shows that every trial is here. {ADD_ZIP}")
    cancelled = any(CANCELLED in trial.exceptions for trial in trials)
    for job in jobs:
        if job.stats.completed < job.n_total_trials:
            board.unfinished(f"The job did not finish: {job.stats.completed:,} of {job.n_total_trials:,} trials ran.")
        if job.stats.n_cancelled_trials or any(CANCELLED in one.exception_stats for one in job.stats.evals.values()):
            cancelled = True
    if cancelled:
        board.unfinished("The job did not finish: some of its trials were cancelled.")


def _note_cut_names(listed: dict[str, TrialRow], board: Scoreboard) -> None:
    trials_by_task = Counter((row.subject, row.attempt.task) for row in listed.values())
    if any(count > 1 and len(task) >= CUT_NAME_LENGTH for (_, task), count in trials_by_task.items()):
        board.notes.append(f"A job cuts task names to 32 characters, so tasks that start alike count as one. {ADD_ZIP}")


def _mixes_settings(trials: list[HarborTrial]) -> bool:
    first: dict[RunSubject, TrialConfig] = {}
    return any(first.setdefault(trial.subject, trial.config) != trial.config for trial in trials if trial.config)


def _result(document: object) -> HarborJob | HarborTrial | None:
    match document:
        case {"n_total_trials": _, "stats": _}:
            return validated(HarborJob, document)
        case {"trial_name": _, "agent_info": _} | {"trial_name": _, "verifier_result": _}:
            return validated(HarborTrial, document)
    return None


def _begun_trials(archive: Archive) -> set[PurePosixPath]:
    """The folders of trials that began, known by the two files that Harbor writes first."""
    logs = [name for name in archive.members if name.rpartition("/")[2] == "trial.log" and name.count("/") <= MAX_DEPTH]
    folders = {PurePosixPath(log).parent for log in logs if log.replace("trial.log", "config.json") in archive.members}
    return {folder for folder in folders if folders.isdisjoint(folder.parents)}


def _results(archive: Archive, begun: set[PurePosixPath]) -> Iterator[HarborJob | HarborTrial]:
    trial_folders = set(begun)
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


def _without_results(archive: Archive, folders: set[PurePosixPath]) -> set[PurePosixPath]:
    return folders - {PurePosixPath(name).parent for name in archive.members if name.rpartition("/")[2] in FILE_NAMES}


def _split_key(key: str) -> tuple[RunSubject, str]:
    """Who was tested, and on which dataset. A dataset is named after its folder, which may have `__` in it too."""
    agent, _, rest = key.partition("__")
    model, separator, dataset = rest.partition("__")
    return (RunSubject(model or None, agent), dataset) if separator else (RunSubject(None, agent), rest)


def _task_of(trial_name: str) -> str:
    return trial_name.rpartition("__")[0] or trial_name


def _assign_usage(rows: dict[str, TrialRow], stats: JobStats, board: Scoreboard) -> None:
    """Put a job's usage on its first trial, if the sum can be trusted.

    It is one sum for all models, and it skips a trial with no cost, which one that raised an exception often is.
    """
    several = len(rows) > 1
    if len({row.subject for row in rows.values()}) > 1 or (several and any(r.attempt.errored for r in rows.values())):
        if stats.cost_usd:
            board.notes.append(f"The job's total does not show each trial's cost, so the spend is unknown. {ADD_ZIP}")
        return
    if several and stats.cost_usd and not stats.n_retries:
        board.notes.append(f"The spend is the job's total, which would skip a trial that has no cost. {ADD_ZIP}")
    cost, sent, received = stats.cost_usd, stats.n_input_tokens, stats.n_output_tokens
    for name, row in rows.items():
        rows[name] = row.with_usage(cost, sent, received)
        cost, sent, received = Decimal(0), 0, 0
