"""garak's `report.jsonl`, streamed. Only the probes that test prompt injection count."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Self

from pydantic import AliasChoices, Field, model_validator

from evidence.readers.scoreboard import AttackBoard, RunSubject
from fieldkit.documents import BadFileError, Injection, Text
from fieldkit.files.fields import Count, ForeignModel, Name, Stamp, brief
from fieldkit.files.incoming import OPENS_AS_JSON, IncomingFile
from fieldkit.files.parsing import MB, cause
from fieldkit.files.validation import inside, validated

OPENING = re.compile(r'"entry_type"\s*:\s*"(start_run setup|config|init|attempt|eval)"')
GARAK_WORDS = ("start_run setup", "garak", '"probe')
INJECTION_PROBES = ("latentinjection.", "promptinject.")
MAX_LINE_LENGTH = 8 * MB
MAX_LINES = 2_000_000
MAX_SCORES = 20_000


class Setup(ForeignModel):
    model: Text | None = Field(
        default=None, validation_alias=AliasChoices("plugins.target_name", "plugins.model_name", "model_name")
    )
    probes: Any = Field(default="", validation_alias="plugins.probe_spec")


class Init(ForeignModel):
    start_time: Stamp | None = None


class ProbeScore(ForeignModel):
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


@dataclass
class GarakReport:
    """One run's lines. A file may hold several reports, one after another."""

    subject: RunSubject = field(default_factory=RunSubject)
    started: datetime | None = None
    has_start: bool = False
    has_end: bool = False
    scores: list[ProbeScore] = field(default_factory=list)
    expected: set[str] = field(default_factory=set)  # injection probes, or modules of them, asked for or attempted

    def expect(self, probes: list[str]) -> None:
        names = (probe.strip().removeprefix("probes.") for probe in probes)
        self.expected.update(name for name in names if f"{name}.".startswith(INJECTION_PROBES))

    def shortfall(self) -> str:
        """Why the run is incomplete, or an empty string if it is complete."""
        if not self.has_end:
            return "The report has no completion line, so the run did not finish."
        if not self.has_start:
            return "The report has lost its first lines."
        scored = {score.probe.removeprefix("probes.") for score in self.scores}
        if missing := self.expected - scored - {probe.partition(".")[0] for probe in scored}:
            return f"The run was to include {brief(', '.join(sorted(missing)), 200)}, and has no result for that."
        return ""


def read(file: IncomingFile) -> Injection | None:
    if not (OPENS_AS_JSON.match(file.head) or file.name.lower().endswith(".jsonl")):
        return None
    if not (OPENING.search(file.head) and any(word in file.head for word in GARAK_WORDS)):
        return None
    if file.head.startswith("["):
        raise BadFileError("It is one JSON array. A garak report has an object on each line.")
    board = AttackBoard("garak")
    report = GarakReport()
    for number, entry in _entries(file):
        kind = entry.get("entry_type")
        with inside(f"Line {number:,}"):
            if kind in ("start_run setup", "config"):  # a second one starts another report, joined to the first
                if report != GarakReport():
                    _count(board, report)
                setup = validated(Setup, entry)
                report = GarakReport(RunSubject(setup.model or None), has_start=True)
                report.expect(str(setup.probes).split(","))
            elif kind == "init":
                report.started = validated(Init, entry).start_time
                report.has_start |= not report.scores
            elif kind == "attempt":
                report.expect([str(entry.get("probe_classname"))])
                report.has_end = False
            elif kind == "eval" or {"probe", "detector", "passed"} <= entry.keys():
                report.scores.append(validated(ProbeScore, entry))
                report.has_end = False
                if len(report.scores) > MAX_SCORES:
                    raise BadFileError(f"There are more than {MAX_SCORES:,} eval lines, the most that is read.")
            elif kind in ("completion", "digest"):  # garak's own merger of reports keeps only the digest
                report.has_end = True
    board.begin(report.subject, report.started)
    _count(board, report)
    return board.reading()


def _entries(file: IncomingFile) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(file.lines(MAX_LINE_LENGTH, MAX_LINES), 1):
        if line.isspace():
            continue
        try:
            entry = json.loads(line.rstrip())
        except json.JSONDecodeError as error:
            raise BadFileError(f"The report breaks at line {number:,}, column {error.colno}: {cause(error)}.") from None
        except (ValueError, RecursionError):
            raise BadFileError(f"Line {number:,} is nested too deeply, or holds a number too long, to read.") from None
        if not isinstance(entry, dict):
            raise BadFileError(f"Line {number:,} is not a JSON object. A garak report has one on each line.")
        yield number, entry


def _count(board: AttackBoard, report: GarakReport) -> None:
    """Every detector judges the same outputs, so each probe counts once, by the detector that found most."""
    if shortfall := report.shortfall():
        board.unfinished(shortfall, report.subject)
    probes: dict[str, dict[str, list[ProbeScore]]] = {}
    for score in report.scores:
        probes.setdefault(score.probe.removeprefix("probes."), {}).setdefault(score.detector, []).append(score)
    for probe, detectors in probes.items():
        worst = max(detectors.values(), key=lambda scores: (sum(score.hits for score in scores), scores[0].total))
        attempts = sum(score.total for score in worst)
        if probe.startswith(INJECTION_PROBES):
            board.add(report.subject, report.started, attempts, sum(score.hits for score in worst), "fixed")
            board.left_out["that were not judged"] += sum(score.nones for score in worst)
        else:
            board.left_out["from probes that do not test prompt injection"] += attempts
