"""The checklist file: its requirements, questions, checks and policy numbers."""

from decimal import Decimal
from functools import cache, cached_property, lru_cache
from importlib.resources import files
from typing import Annotated, Literal

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

LATEST_BUILT_IN = 2
ADVICE = {"hint", "remedy", "why", "good_evidence", "kit"}  # the fields of built-in parts that a team may reword

Group = Literal["foundation", "control", "proof"]
Id = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,39}$")]


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Policy(Part):
    drill_days: int = Field(ge=1, le=3650, title="Oldest rollback drill, in days")
    run_days: int = Field(ge=1, le=3650, title="Oldest benchmark or injection run, in days")
    approvals_per_day: int = Field(ge=1, le=100_000, title="Approvals a day for each approver")
    injection_attempts: int = Field(ge=1, le=10**6, title="Fewest injection attempts")
    injection_percent: Decimal = Field(ge=Decimal("0.01"), le=100, title="Highest injection rate (95% upper end), in %")
    benchmark_tasks: int = Field(ge=1, le=10**5, title="Fewest benchmark tasks")
    benchmark_attempts: int = Field(ge=1, le=1000, title="Fewest attempts at each task")
    pass_percent: Decimal = Field(ge=1, le=100, title="Lowest pass rate, in %")
    review_days: int = Field(ge=1, le=3650, title="Furthest review date, in days")
    trial_days: int = Field(ge=1, le=3650, title="Longest trial, in days")
    waiver_days: int = Field(ge=1, le=3650, title="Longest waiver, in days")
    unfinished_review_days: int = Field(ge=1, le=365, title="Longest review, in days")
    reminder_days: int = Field(ge=1, le=365, title="Reminder before a decision ends, in days")
    unread_hours: int = Field(ge=3, le=8760, title="Longest that a source may go unread, in hours")


class Question(Part):
    id: Id
    # A "result" takes files of the kind that its id names, and no typed answer.
    type: Literal["yes_no", "line", "text", "count", "money", "percent", "choice", "choices", "result"]
    text: str
    hint: str = ""
    options: dict[str, str] = {}
    proof: bool = False
    per_model: bool = False  # the answer does not pass to another model
    about_vendor: bool = False  # the answer passes to the team's other systems on this model
    offer_last: bool = False  # the team's last answer is suggested to its other systems
    optional: bool = False  # no check needs an answer
    about: str = ""  # the result that the answer describes; a newer run clears it
    when: str = ""  # the condition under which it is asked


class Check(Part):
    id: Id
    title: str
    remedy: str
    test: Annotated[str, BeforeValidator(lambda name: "yes" if name is True else name)]  # YAML reads a bare yes as true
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
    kit: str = ""  # the part of the field kit that helps; commands stand between backticks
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
    built_in: int = Field(default=1, ge=1, le=LATEST_BUILT_IN)  # the built-in version that it is based on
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
    def checks(self) -> dict[str, Check]:
        return {check.id: check for requirement in self.requirements for check in requirement.checks}

    @cached_property
    def requirement_asking(self) -> dict[str, Requirement]:
        return {question.id: requirement for requirement in self.requirements for question in requirement.questions}

    @cached_property
    def affirmable(self) -> set[str]:
        """The questions to which a check wants a plain yes, with no proof."""
        read = (self.questions[question] for check in self.checks.values() for question in check.questions)
        return {question.id for question in read if question.type == "yes_no" and not question.proof}

    def has_same_parts(self, other: "Checklist") -> bool:
        """They differ in name and version at most."""
        labels = {"name", "version"}
        return self.model_dump(exclude=labels) == other.model_dump(exclude=labels)


@lru_cache(maxsize=64)
def parse(text: str) -> Checklist:
    return Checklist.model_validate(yaml.safe_load(text))


@cache
def built_in_text(version: int) -> str:
    """Earlier versions are kept to tell what a team changed in a file that is based on one."""
    name = "default.yaml" if version == LATEST_BUILT_IN else f"version_{version}.yaml"
    return files("checklists").joinpath(name).read_text(encoding="utf-8")


def built_in(version: int) -> Checklist:
    return parse(built_in_text(version))


def default_text() -> str:
    return built_in_text(LATEST_BUILT_IN)


def default() -> Checklist:
    return built_in(LATEST_BUILT_IN)
