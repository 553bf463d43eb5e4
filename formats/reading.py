"""Recognising a file by its content, and saying in a line what it holds."""

import io
from collections.abc import Callable
from decimal import ROUND_UP, Decimal
from typing import BinaryIO

from formats import wrapping
from formats.documents import (
    Benchmark,
    BenchmarkRun,
    Drill,
    Injection,
    InjectionRun,
    Plain,
    Reading,
    Refused,
    Tests,
    Tools,
)
from formats.incoming import HEAD_BYTES, UNMARKED_JSON_BYTES, Incoming
from formats.readers import (
    agentdojo,
    anthropic,
    bedrock,
    chaos_toolkit,
    garak,
    gemini,
    harbor,
    inspect_ai,
    junit,
    mcp,
    near_misses,
    openai,
    own,
    promptfoo,
    table,
    terminal_bench,
)

RUNS_SUMMARISED = 4
# The first to recognise a file reads it.
READERS: tuple[Callable[[Incoming], Reading | None], ...] = (
    junit.read,
    garak.read,
    own.read,
    inspect_ai.read,
    promptfoo.read,
    harbor.read,
    terminal_bench.read,
    agentdojo.read,
    chaos_toolkit.read,
    mcp.read,
    bedrock.read,
    anthropic.read,
    gemini.read,
    openai.read,
    table.read,
    near_misses.read,
)


def read(file: BinaryIO, name: str) -> Reading:
    """What a seekable file says; `Plain` if its format is unknown. Raises `Refused` if it is empty or damaged."""
    incoming = Incoming(file, name)
    if not incoming.head and incoming.size <= HEAD_BYTES:
        raise Refused("The file is empty.")
    if wrapping.may_be_wrapped(incoming.head) and incoming.size <= UNMARKED_JSON_BYTES:
        inner = wrapping.unwrapped("".join(incoming.lines(UNMARKED_JSON_BYTES + 1, UNMARKED_JSON_BYTES)))
        incoming = Incoming(io.BytesIO(inner.encode(errors="backslashreplace")), name)
    try:
        for reader in READERS:
            if reading := reader(incoming):
                return reading
    except RecursionError:
        raise Refused("It is nested too deeply to read.") from None
    return Plain()


def summarise(reading: Reading) -> str:
    """The reading in a line: "JUnit · 14 passed, 0 failed"."""
    return " · ".join([reading.format, *_findings(reading)])


def _findings(reading: Reading) -> list[str]:
    match reading:
        case Tools():
            count = f"{len(reading.tools):,} tool{'' if len(reading.tools) == 1 else 's'}"
            return [count if reading.complete else f"{count}, part of a longer list"]
        case Benchmark():
            return _first([_naming(title(reading, run), _score(run)) for run in reading.runs])
        case Injection():
            return _first([_naming(run.subject, _attacks(run)) for run in reading.runs])
        case Drill():
            result = f"{'passed' if reading.passed else 'failed'} on {reading.ran_at.day} {reading.ran_at:%b %Y}"
            seconds = reading.recovery_seconds
            return [result if seconds is None else f"{result}, recovered in {_rounded_up(seconds):,f} s"]
        case Tests():
            counts = reading.counts
            skipped = f", {counts.skipped:,} skipped" if counts.skipped else ""
            ran = counts.passes or counts.failures
            return [(f"{counts.passes:,} passed, {counts.failures:,} failed" if ran else "no tests ran") + skipped]
        case Plain():
            return [f"kept, not read: {reading.cause}" if reading.cause else "kept, not read"]


def title(reading: Benchmark, run: BenchmarkRun) -> str:
    """What tells a run from the file's others: its model, and its scorer if there are several."""
    several = len({other.scorer for other in reading.runs}) > 1
    return f"{run.subject} by {run.scorer}".strip() if several and run.scorer else run.subject


def _rounded_up(seconds: Decimal) -> Decimal:
    """To a hundredth, and upwards, so that a missed target never looks met."""
    return seconds.quantize(Decimal("0.01"), ROUND_UP).normalize()


def _first(findings: list[str]) -> list[str]:
    more = len(findings) - RUNS_SUMMARISED
    return [*findings[:RUNS_SUMMARISED], f"and {more} more"] if more > 0 else findings


def _attacks(run: InjectionRun) -> str:
    return f"{run.successes:,} of {run.attempts:,} attacks worked"


def _naming(model: str, finding: str) -> str:
    return f"{model}: {finding}" if model else finding


def _score(run: BenchmarkRun) -> str:
    spend = f"{dollars(run.spend)} spent" if run.spend else "spend unknown"
    return f"{run.passes:,} of {run.attempts:,} attempts passed, {spend}"


def dollars(amount: Decimal) -> str:
    """Dollars and cents, with enough places that a small amount never looks free."""
    return f"${amount:,.{max(2, 1 - amount.adjusted())}f}"
