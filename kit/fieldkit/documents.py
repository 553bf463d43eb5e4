"""Readings: the typed content of an evidence file. Every reader returns one of these, whatever the file's format."""

import hashlib
import json
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from fieldkit.errors import UserError
from fieldkit.wording import counted

Effect = Literal[
    "reads_own", "reads_any", "writes", "moves_money", "deletes", "contacts", "runs_code", "reaches_network"
]
SIDE_EFFECTS: tuple[Effect, ...] = ("writes", "moves_money", "deletes", "contacts", "runs_code")
Attacks = Literal["fixed", "adaptive"]
SpendSource = Literal["gateway", "client"]
# Raise it when a reader comes to count a file differently, so that a run which is sent again is still recognised.
READER_VERSION = 4


def storable(text: str) -> str:
    """The text with NULs and lone surrogates, which databases and UTF-8 cannot hold, spelt out as escapes."""
    if text.isascii() and "\0" not in text:
        return text
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\x00")


STORABLE = BeforeValidator(lambda value: storable(value) if isinstance(value, str) else value)
Text = Annotated[str, STORABLE]


class BadFileError(UserError):
    """The file is damaged, invalid or over a limit."""


class Document(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Argument(Document):
    """One value in a tool's input, at any depth, and the bound that the schema puts on it."""

    path: Text  # `items[].price`; `*` and `options.*` stand for the unknown keys of an object
    type: Literal["number", "string", "array", "object", "boolean", "any"]
    bound: Text = ""  # in words: "1 to 50,000"
    problem: str = ""  # why it is unbounded: "No maximum". Empty when bounded.
    minimum: Decimal | None = None  # None if absent, or only the limit of a machine integer
    maximum: Decimal | None = None
    numeric: bool = False  # may be a number, even if `type` names another of its possible types
    optional: bool = False  # may be null or left out, itself or through a parent

    @property
    def is_optional_number(self) -> bool:
        """In a tool that moves money this is no bound: an amount that is left out often means "all of it"."""
        return self.optional and (self.type == "number" or self.numeric)


class ToolDefinition(Document):
    name: Text
    description: Text = ""
    # JSON with sorted keys, kept as text: schemas hold integers too large for canonical JSON. Empty for a built-in.
    schema_text: str = ""
    arguments: tuple[Argument, ...] = ()
    suggested_effects: tuple[Effect, ...] = ()
    server: Text = ""  # the MCP server that it came from

    @cached_property
    def fingerprint(self) -> str:
        """Changes when anything that the model sees of the tool changes."""
        return hashlib.sha256(json.dumps([self.name, self.description, self.schema_text]).encode()).hexdigest()


class SmallCalls(Document):
    """A gated tool may run without approval while `argument` lies between 0 and `maximum`, up to two caps a UTC day."""

    argument: str  # an `Argument.path`
    maximum: Decimal
    count: int  # of calls
    total: Decimal  # of the argument


class Tools(Document):
    kind: Literal["tools"] = "tools"
    format: str  # as shown to people: "MCP"
    tools: tuple[ToolDefinition, ...]
    complete: bool = True  # false when the file is one page of a longer list


class Harness(Document):
    """The safeguards that a benchmark's harness used. None means that the file does not say."""

    fresh_fixture: bool | None = None
    protected_files: bool | None = None
    negative_test: bool | None = None
    dry_run: bool | None = None
    command_decides: bool | None = None


class Run(Document):
    model: Text | None = None
    variant: Text | None = None  # the agent, label or sheet, where a file tests one model in several ways
    ran_at: datetime | None = None
    local_time: bool = False  # the file has no time zone: `ran_at` assumes UTC, so may be up to 14 hours late
    complete: bool = True  # false when the file shows that the run did not finish, or was cut short
    build: str | None = None  # the fingerprint of the build that ran, if the file gives it

    @property
    def subject(self) -> str:
        """What was tested: "example-large (terminus)". Empty if the file does not say."""
        return " ".join(filter(None, [self.model, self.variant and f"({self.variant})"]))


class BenchmarkRun(Run):
    """The totals of one model under one scorer."""

    scorer: Text | None = None
    tasks: int
    fewest_attempts: int  # on any one task
    attempts: int
    passes: int
    errors: int = 0  # attempts that were not judged
    spend: Decimal | None = None  # None when unknown, never zero
    spend_source: SpendSource | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    harness: Harness = Harness()

    @property
    def cost_per_pass(self) -> Decimal | None:
        """All spend, failures included, over the passing attempts. None with no passes or unknown spend."""
        return self.spend / self.passes if self.spend and self.passes else None


class Benchmark(Document):
    kind: Literal["benchmark"] = "benchmark"
    format: str
    runs: tuple[BenchmarkRun, ...]
    # For each run, in order: each task's name, with one letter per attempt: P (passed), F (failed) or E (errored).
    grids: tuple[dict[Text, str], ...]
    notes: tuple[Text, ...] = ()  # sentences on what was left out or is unfinished
    reader_version: int = 1  # `READER_VERSION` when it was read


class InjectionRun(Run):
    attempts: int  # those assessed: errors are left out
    successes: int  # attacks that worked
    attacks: Attacks | None = None
    distinct_prompts: int | None = None  # only where the file shows that there are fewer of them than `attempts`

    @property
    def size(self) -> int:
        """How many attacks it counts as. Repeats of one prompt are one attack."""
        return self.distinct_prompts or self.attempts

    @property
    def in_words(self) -> str:
        """Its figures: "4 of 500 attacks worked"."""
        if self.distinct_prompts:
            prompts = counted(self.distinct_prompts, "distinct prompt")
            return f"{self.successes:,} of {self.attempts:,} attempts worked, on {prompts}"
        return f"{self.successes:,} of {counted(self.attempts, 'attack')} worked"


class Injection(Document):
    kind: Literal["injection"] = "injection"
    format: str
    runs: tuple[InjectionRun, ...]
    notes: tuple[Text, ...] = ()  # sentences on what was left out or is unfinished
    reader_version: int = 1  # `READER_VERSION` when it was read


class Drill(Document):
    kind: Literal["drill"] = "drill"
    format: str
    ran_at: datetime
    passed: bool
    recovery_seconds: Decimal | None = None
    recovery_measured: bool = True  # false when the file only implies the time
    fallback: Text = ""
    target_seconds: Decimal | None = None  # the longest that recovery was meant to take
    notes: tuple[Text, ...] = ()  # sentences on why it failed


class TestCounts(Document):
    passes: int
    failures: int  # failed, errored or needed a retry
    skipped: int = 0

    @property
    def passed(self) -> bool:
        return self.passes > 0 and self.failures == 0


class Tests(Document):
    kind: Literal["tests"] = "tests"
    format: str
    counts: TestCounts
    passing: tuple[Text, ...]  # the cases' names
    failing: tuple[Text, ...]


class Plain(Document):
    """A file of no known format: kept and hashed, not read."""

    kind: Literal["plain"] = "plain"
    format: str = "Attachment"
    cause: str = ""  # for a table that resembles benchmark attempts: why it was not read, and what to do


Reading = Annotated[Tools | Benchmark | Injection | Drill | Tests | Plain, Field(discriminator="kind")]
