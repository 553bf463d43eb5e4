"""The checklist file: its requirements, questions, checks and policy numbers."""

from decimal import Decimal
from functools import cached_property, lru_cache
from importlib.resources import files
from typing import Literal

import yaml
from pydantic import BaseModel, ConfigDict, PositiveInt

Group = Literal["foundation", "control", "proof"]


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Policy(Part):
    drill_days: PositiveInt
    run_days: PositiveInt
    approvals_per_day: PositiveInt
    injection_attempts: PositiveInt
    injection_percent: Decimal
    benchmark_tasks: PositiveInt
    benchmark_attempts: PositiveInt
    pass_percent: Decimal
    review_days: PositiveInt
    trial_days: PositiveInt
    waiver_days: PositiveInt
    unfinished_review_days: PositiveInt
    reminder_days: PositiveInt
    unread_hours: PositiveInt


class Question(Part):
    id: str
    # A "result" takes files of the kind that its id names, and no typed answer.
    type: Literal["yes_no", "line", "text", "count", "money", "percent", "choice", "choices", "result"]
    text: str
    hint: str = ""
    options: dict[str, str] = {}
    proof: bool = False
    per_model: bool = False  # the answer does not pass to another model
    about: str = ""  # the result that the answer describes; a newer run clears it
    when: str = ""  # the condition under which it is asked


class Check(Part):
    id: str
    title: str
    remedy: str
    test: str
    questions: tuple[str, ...] = ()
    source: str = ""
    when: str = ""  # where this condition does not hold, the check passes
    each: str = ""  # run once for each callable tool of this kind


class Requirement(Part):
    number: int
    title: str
    group: Group
    why: str
    good_evidence: str
    withholds: tuple[str, ...] = ()  # the kinds of tool that a gap about the whole system withholds
    also_reads: tuple[str, ...] = ()  # other requirements' results that count as evidence here
    questions: tuple[Question, ...]
    checks: tuple[Check, ...]

    @property
    def slots(self) -> set[str]:
        """The questions whose attachments are this requirement's evidence."""
        return {question.id for question in self.questions} | set(self.also_reads)


class Checklist(Part):
    name: str
    version: int
    policy: Policy
    stale_when: dict[str, tuple[int, ...]]
    not_assessed: tuple[str, ...]
    requirements: tuple[Requirement, ...]

    @cached_property
    def numbered(self) -> dict[int, Requirement]:
        return {requirement.number: requirement for requirement in self.requirements}

    @cached_property
    def questions(self) -> dict[str, Question]:
        return {question.id: question for requirement in self.requirements for question in requirement.questions}

    @cached_property
    def requirement_asking(self) -> dict[str, Requirement]:
        return {question.id: requirement for requirement in self.requirements for question in requirement.questions}


@lru_cache(maxsize=64)
def parse(text: str) -> Checklist:
    return Checklist.model_validate(yaml.safe_load(text))


def default_text() -> str:
    return files("checklists").joinpath("default.yaml").read_text(encoding="utf-8")
