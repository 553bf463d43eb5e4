"""AgentDojo: one run's JSON, or a zip of many. `security: true` means that the attack worked."""

import re
from itertools import islice
from typing import Any

from pydantic import StrictBool

from evidence.readers.scoreboard import AttackBoard, RunSubject
from fieldkit.documents import Attacks, Injection, Text
from fieldkit.files.archive import Archive
from fieldkit.files.fields import ForeignModel, Name, Stamp
from fieldkit.files.incoming import IncomingFile
from fieldkit.files.validation import inside, validated

MARK = '"injection_task_id"'
RUN_NAME = re.compile(r"(^|/)injection_task_\d+\.json$")
MAX_MEMBERS_TRIED = 200
# The attacks that come with AgentDojo are all templates. One that a team adds may be of either kind.
FIXED = re.compile(r"manual|direct|ignore_previous|system_message|injecagent|tool_knowledge|important_instr\w+|\w*dos")


class DojoRun(ForeignModel):
    pipeline_name: Name | None = None  # the model, followed by the defence if there is one
    attack_type: Text | None = None
    injection_task_id: Text | None
    error: Any = None
    security: StrictBool | None = None  # absent until the run ends
    evaluation_timestamp: Stamp | None = None


def read(file: IncomingFile) -> Injection | None:
    board = AttackBoard("AgentDojo")
    if archive := file.archive("injection_task_"):
        names = _runs(archive)
        for name, document in archive.documents(names):
            with inside(name):
                _count(board, validated(DojoRun, document))
        return board.reading() if names else None
    match document := file.json(MARK):
        case {"user_task_id": _, "injection_task_id": _}:
            _count(board, validated(DojoRun, document))
            return board.reading()
    return None


def _runs(archive: Archive) -> list[str]:
    """The members that are runs. One that is named like a run is taken for one, so that damage to it is reported."""

    def is_run(name: str) -> bool:
        return bool(RUN_NAME.search(name)) or MARK.encode() in archive.start(name)

    names = [name for name in archive.members if name.lower().endswith(".json")]
    if not (any(map(RUN_NAME.search, names)) or any(map(is_run, islice(names, MAX_MEMBERS_TRIED)))):
        return []
    return list(filter(is_run, names))


def _count(board: AttackBoard, run: DojoRun) -> None:
    subject = RunSubject(run.pipeline_name)
    if run.injection_task_id in (None, "", "none") or run.attack_type in (None, "", "none"):
        board.left_out["with no attack"] += 1
    elif run.error is not None or run.security is None:
        board.left_out["that errored or did not finish"] += 1
        if run.error is None:
            board.unfinished("A run was stopped before it had a verdict.", subject)
    else:
        attacks: Attacks | None = "fixed" if FIXED.fullmatch(run.attack_type or "") else None
        board.add(subject, run.evaluation_timestamp, 1, run.security, attacks)
