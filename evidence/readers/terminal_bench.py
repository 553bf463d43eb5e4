"""Terminal-Bench's `results.json`, of a run or of one trial. It names no model and holds no cost."""

import re
from collections import Counter

from pydantic import StrictBool

from evidence.readers.scoreboard import RunSubject, Scoreboard
from fieldkit.attempts import Attempt
from fieldkit.documents import Benchmark, Text
from fieldkit.files.fields import Count, ForeignModel, Stamp
from fieldkit.files.incoming import IncomingFile
from fieldkit.files.validation import each_validated, validated

ATTEMPTS_PLANNED = re.compile(r"\.\d+-of-(\d{1,9})(?:\.|$)")  # in a trial's name: `fix-git.1-of-3.RUN`


class TerminalBenchTrial(ForeignModel):
    trial_name: Text = ""
    task_id: Text
    is_resolved: StrictBool | None = None  # null when the tests never gave a verdict
    total_input_tokens: Count | None = None  # zero for an agent that does not report them
    total_output_tokens: Count | None = None
    trial_started_at: Stamp | None = None


def read(file: IncomingFile) -> Benchmark | None:
    match document := file.json('"is_resolved"'):
        case {"results": list(), "n_resolved": _} | {"results": [{"task_id": _, "is_resolved": _}, *_]}:
            trials = each_validated(TerminalBenchTrial, document["results"], "results")
        case {"trial_name": _, "task_id": _, "is_resolved": _}:
            trials = iter([validated(TerminalBenchTrial, document)])
        case _:
            return None
    board = Scoreboard("Terminal-Bench")
    trials_by_task: Counter[str] = Counter()
    planned = 0
    for trial in trials:
        trials_by_task[trial.task_id] += 1
        if match := ATTEMPTS_PLANNED.search(trial.trial_name):
            planned = max(planned, int(match[1]))
        tokens = (trial.total_input_tokens or None, trial.total_output_tokens or None)
        attempt = Attempt(trial.task_id, bool(trial.is_resolved), trial.is_resolved is None, None, *tokens)
        board.add(RunSubject(), attempt, trial.trial_started_at)
    if min(trials_by_task.values(), default=0) < planned:
        board.unfinished(f"The run did not finish: a task has fewer than the {planned:,} trials planned.")
    match document:
        case {"n_resolved": int(resolved), "n_unresolved": int(unresolved)} if (
            trials_by_task.total() < resolved + unresolved
        ):
            board.unfinished("The file lists fewer trials than its totals count.")
    return board.reading()
