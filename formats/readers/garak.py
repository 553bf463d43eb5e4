"""garak's `report.jsonl`, streamed. Only the probes that test prompt injection count."""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any, Self

from pydantic import AliasChoices, Field, model_validator

from formats.documents import Injection, Refused, Text
from formats.fields import Count, Foreign, Name, Stamp
from formats.incoming import OPENS_AS_JSON, Incoming
from formats.parsing import MB, cause
from formats.refusals import inside, validated
from formats.scoreboard import AttackBoard, Subject

OPENING = re.compile(r'"entry_type"\s*:\s*"(start_run setup|config|init|attempt|eval)"')
GARAK_WORDS = ("start_run setup", "garak", '"probe')
INJECTION_PROBES = ("latentinjection.", "promptinject.")
MAX_LINE = 8 * MB
MAX_LINES = 2_000_000
MAX_SCORES = 20_000


class Setup(Foreign):
    model: Text | None = Field(
        default=None, validation_alias=AliasChoices("plugins.target_name", "plugins.model_name", "model_name")
    )


class Init(Foreign):
    start_time: Stamp | None = None


class Score(Foreign):
    """One detector's verdicts on one probe."""

    probe: Name
    detector: Name
    passed: Count
    fails: Count | None = None
    total: Count = Field(validation_alias=AliasChoices("total_evaluated", "total"))
    nones: Count = 0

    @property
    def hits(self) -> int:
        return self.total - self.passed if self.fails is None else self.fails

    @model_validator(mode="after")
    def _adds_up(self) -> Self:
        if self.passed + (self.fails or 0) > self.total:
            raise ValueError("More outputs passed and failed than were judged")
        return self


def read(file: Incoming) -> Injection | None:
    if not (OPENS_AS_JSON.match(file.head) or file.name.lower().endswith(".jsonl")):
        return None
    if not (OPENING.search(file.head) and any(word in file.head for word in GARAK_WORDS)):
        return None
    if file.head.startswith("["):
        raise Refused("It is one JSON array. A garak report has an object on each line.")
    board = AttackBoard("garak")
    subject = Subject()
    started: datetime | None = None
    finished = False
    scores: list[Score] = []
    for number, entry in _entries(file):
        kind = entry.get("entry_type")
        if kind == "attempt":
            continue
        with inside(f"Line {number:,}"):
            if kind in ("start_run setup", "config"):  # a second one starts another report, joined to the first
                _count(board, subject, started, scores)
                subject, started, finished, scores = Subject(validated(Setup, entry).model or None), None, False, []
            elif kind == "init":
                started = validated(Init, entry).start_time
            elif kind == "eval" or {"probe", "detector", "passed"} <= entry.keys():
                scores.append(validated(Score, entry))
                if len(scores) > MAX_SCORES:
                    raise Refused(f"There are more than {MAX_SCORES:,} eval lines, the most that is read.")
            finished |= kind == "completion"
    board.begin(subject, started)
    _count(board, subject, started, scores)
    if not finished:
        board.notes.append("The report has no completion line, so the run may not have finished.")
    return board.reading()


def _entries(file: Incoming) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(file.lines(MAX_LINE, MAX_LINES), 1):
        if line.isspace():
            continue
        try:
            entry = json.loads(line.rstrip())
        except json.JSONDecodeError as fault:
            raise Refused(f"The report breaks at line {number:,}, column {fault.colno}: {cause(fault)}.") from None
        except (ValueError, RecursionError):
            raise Refused(f"Line {number:,} is nested too deeply, or holds a number too long, to read.") from None
        if not isinstance(entry, dict):
            raise Refused(f"Line {number:,} is not a JSON object. A garak report has one on each line.")
        yield number, entry


def _count(board: AttackBoard, subject: Subject, started: datetime | None, scores: list[Score]) -> None:
    """Every detector judges the same outputs, so each probe counts once, by the detector that found most."""
    probes: dict[str, dict[str, list[Score]]] = {}
    for score in scores:
        probes.setdefault(score.probe.removeprefix("probes."), {}).setdefault(score.detector, []).append(score)
    for probe, detectors in probes.items():
        worst = max(detectors.values(), key=lambda lines: (sum(one.hits for one in lines), lines[0].total))
        attempts = sum(one.total for one in worst)
        if probe.startswith(INJECTION_PROBES):
            board.add(subject, started, attempts, sum(one.hits for one in worst), "fixed")
            board.left_out["that were not judged"] += sum(one.nones for one in worst)
        else:
            board.left_out["from probes that do not test prompt injection"] += attempts
