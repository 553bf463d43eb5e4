"""Terminal-Bench's `results.json`, of a run or of one trial. It names no model and holds no cost."""

import re
from collections import Counter
from typing import Any

from pydantic import StrictBool

from evidence.readers.scoreboard import RunSubject, Scoreboard
from fieldkit.attempts import Attempt
from fieldkit.documents import Benchmark, Text
from fieldkit.files.fields import Count, ForeignModel, Stamp
from fieldkit.files.incoming import IncomingFile
from fieldkit.files.validation import each_validated, validated
from fieldkit.wording import counted

ATTEMPTS_PLANNED = re.compile(r"\.\d+-of-(\d{1,9})(?:\.|$)")  # in a trial's name: `fix-git.1-of-3.RUN`
AGENT_TIMEOUT = "agent_timeout"  # the tests then judge what the agent had done, and Terminal-Bench counts their verdict
JUDGED_MODES = (None, "unset", "none", AGENT_TIMEOUT)


class TerminalBenchTrial(ForeignModel):
    trial_name: Text = ""
    task_id: Text
    is_resolved: StrictBool | None = None  # null when the tests never gave a verdict
    failure_mode: Text | None = None
    parser_results: Any = None  # each test's outcome
    total_input_tokens: Count | None = None  # zero for an agent that does not report them
    total_output_tokens: Count | None = None
    trial_started_at: Stamp | None = None

    @property
    def ran_no_test(self) -> bool:
        """Terminal-Bench calls such a trial resolved, because no test failed."""
        return bool(self.parser_results == {})

    def attempt(self) -> Attempt:
        errored = self.is_resolved is None or self.ran_no_test or self.failure_mode not in JUDGED_MODES
        tokens = (self.total_input_tokens or None, self.total_output_tokens or None)
        return Attempt(self.task_id, bool(self.is_resolved), errored, None, *tokens)


def read(file: IncomingFile) -> Benchmark | None:
    board = Scoreboard("Terminal-Bench")
    match document := file.json('"is_resolved"'):
        case {"results": list(), "n_resolved": _} | {"results": [{"task_id": _, "is_resolved": _}, *_]}:
            trials = each_validated(TerminalBenchTrial, document["results"], "results")
        case {"trial_name": _, "task_id": _, "is_resolved": _}:
            trials = iter([validated(TerminalBenchTrial, document)])
            board.notes.append("This is one trial. For the whole run, add the results.json two folders above it.")
        case _:
            return None
    trials_by_task: Counter[str] = Counter()
    planned = overruled = late = 0
    for trial in trials:
        trials_by_task[trial.task_id] += 1
        if match := ATTEMPTS_PLANNED.search(trial.trial_name):
            planned = max(planned, int(match[1]))
        attempt = trial.attempt()
        board.add(RunSubject(), attempt, trial.trial_started_at)
        if attempt.passed and attempt.errored:
            overruled += 1
        elif attempt.passed and trial.failure_mode == AGENT_TIMEOUT:
            late += 1
    if overruled:
        board.notes.append(
            f"Counted as errored: {counted(overruled, 'resolved trial')} with an error or no test result."
        )
    if late:
        board.notes.append(f"Counted as passed: {counted(late, 'trial')} whose tests passed after the agent timed out.")
    if min(trials_by_task.values(), default=0) < planned:
        board.unfinished(f"The run did not finish: a task has fewer than the {planned:,} trials planned.")
    match document:
        case {"n_resolved": int(resolved), "n_unresolved": int(unresolved)} if (
            trials_by_task.total() < resolved + unresolved
        ):
            board.unfinished("The file lists fewer trials than its totals count.")
    return board.reading()
