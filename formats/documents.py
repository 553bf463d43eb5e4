"""What a file says, once read. Every reader returns one of these, whatever the file's format."""

import hashlib
import json
from datetime import datetime
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Effect = Literal[
    "reads_own", "reads_any", "writes", "moves_money", "deletes", "contacts", "runs_code", "reaches_network"
]


class Refused(Exception):
    """The file cannot be taken. The message names the cause, in words for the person who brought it."""


class Document(BaseModel):
    model_config = ConfigDict(frozen=True)


class Argument(Document):
    """One place in a tool's input, and how far the schema limits it."""

    path: str  # `items[].price`; `*` and `options.*` stand for the unknown keys of an object
    type: Literal["number", "string", "array", "object", "boolean", "any"]
    bound: str = ""  # in words: "1 to 50,000"
    problem: str = ""  # why it is unbounded: "No maximum". Empty when bounded.
    minimum: Decimal | None = None  # a number's real ends; machine limits are left out
    maximum: Decimal | None = None
    optional: bool = False  # may be null or left out, itself or through a parent


class ToolDefinition(Document):
    name: str
    description: str = ""
    # JSON with sorted keys, kept as text: schemas hold integers too large for canonical JSON. Empty for a built-in.
    schema_text: str = ""
    arguments: tuple[Argument, ...] = ()
    suggested_effects: tuple[Effect, ...] = ()

    @property
    def fingerprint(self) -> str:
        """Changes when anything that the model sees of the tool changes."""
        return hashlib.sha256(json.dumps([self.name, self.description, self.schema_text]).encode()).hexdigest()


class Tools(Document):
    kind: Literal["tools"] = "tools"
    format: str  # as shown to people: "MCP"
    tools: tuple[ToolDefinition, ...]
    complete: bool = True  # false when the file is one page of a longer list


class Harness(Document):
    """What a file shows of how far its harness can be trusted. None means not shown."""

    fresh_fixture: bool | None = None
    protected_files: bool | None = None
    negative_test: bool | None = None
    dry_run: bool | None = None
    command_decides: bool | None = None


class BenchmarkRun(Document):
    """The totals of one model under one scorer."""

    model: str | None = None
    scorer: str | None = None
    ran_at: datetime | None = None
    tasks: int
    fewest_attempts: int  # on any one task
    attempts: int
    passes: int
    spend: Decimal | None = None  # None when unknown, never zero
    spend_source: Literal["gateway", "client"] | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    harness: Harness = Harness()


class Benchmark(Document):
    kind: Literal["benchmark"] = "benchmark"
    format: str
    runs: tuple[BenchmarkRun, ...]
    # For each run, in order: task name to a letter an attempt, P (passed), F (failed) or E (errored).
    grids: tuple[dict[str, str], ...]


class InjectionRun(Document):
    model: str | None = None
    ran_at: datetime | None = None
    attempts: int  # those assessed: errors are left out
    successes: int  # attacks that worked
    attacks: Literal["fixed", "adaptive"] | None = None


class Injection(Document):
    kind: Literal["injection"] = "injection"
    format: str
    runs: tuple[InjectionRun, ...]


class Drill(Document):
    kind: Literal["drill"] = "drill"
    format: str
    ran_at: datetime
    passed: bool
    recovery_seconds: Decimal | None = None
    recovery_measured: bool = True  # false when the file only implies the time
    fallback: str = ""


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
    passing: tuple[str, ...]  # the cases' names
    failing: tuple[str, ...]


class Plain(Document):
    """A file of no known format: kept and hashed, not read."""

    kind: Literal["plain"] = "plain"
    format: str = "Attachment"


Reading = Annotated[Tools | Benchmark | Injection | Drill | Tests | Plain, Field(discriminator="kind")]
