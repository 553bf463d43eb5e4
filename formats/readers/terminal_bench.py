"""Terminal-Bench's `results.json`, of a run or of one trial. It names no model and holds no cost."""

from pydantic import StrictBool

from formats.attempts import Attempt
from formats.documents import Benchmark, Text
from formats.fields import Count, Foreign, Stamp
from formats.incoming import Incoming
from formats.refusals import each_validated, validated
from formats.scoreboard import Scoreboard, Subject


class Trial(Foreign):
    task_id: Text
    is_resolved: StrictBool | None = None  # null when the tests never gave a verdict
    total_input_tokens: Count | None = None  # zero for an agent that does not report them
    total_output_tokens: Count | None = None
    trial_started_at: Stamp | None = None


def read(file: Incoming) -> Benchmark | None:
    match document := file.json('"is_resolved"'):
        case {"results": list(), "n_resolved": _} | {"results": [{"task_id": _, "is_resolved": _}, *_]}:
            trials = each_validated(Trial, document["results"], "results")
        case {"trial_name": _, "task_id": _, "is_resolved": _}:
            trials = iter([validated(Trial, document)])
        case _:
            return None
    board = Scoreboard("Terminal-Bench")
    for trial in trials:
        tokens = (trial.total_input_tokens or None, trial.total_output_tokens or None)
        attempt = Attempt(trial.task_id, bool(trial.is_resolved), trial.is_resolved is None, None, *tokens)
        board.add(Subject(), attempt, trial.trial_started_at)
    return board.reading()
