"""Recognising a file by its content, and saying in a line what it holds."""

from collections.abc import Callable
from decimal import Decimal
from typing import BinaryIO

from formats.documents import Benchmark, BenchmarkRun, Drill, Injection, Plain, Reading, Refused, Tests, Tools
from formats.incoming import HEAD_BYTES, Incoming
from formats.readers import junit, mcp, own

# The first to recognise a file reads it.
READERS: tuple[Callable[[Incoming], Reading | None], ...] = (
    junit.read,
    own.read,
    mcp.read,
)


def read(file: BinaryIO, name: str) -> Reading:
    """What a seekable file says; `Plain` if its format is unknown. Raises `Refused` if it is empty or damaged."""
    incoming = Incoming(file, name)
    if not incoming.head and incoming.size <= HEAD_BYTES:
        raise Refused("The file is empty.")
    for reader in READERS:
        if reading := reader(incoming):
            return reading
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
            return [_naming(run.model, _score(run)) for run in reading.runs]
        case Injection():
            return [_naming(run.model, f"{run.successes:,} of {run.attempts:,} attacks worked") for run in reading.runs]
        case Drill():
            result = f"{'passed' if reading.passed else 'failed'} on {reading.ran_at.day} {reading.ran_at:%b %Y}"
            seconds = reading.recovery_seconds
            return [result if seconds is None else f"{result}, recovered in {seconds:,f} s"]
        case Tests():
            counts = reading.counts
            skipped = f", {counts.skipped:,} skipped" if counts.skipped else ""
            ran = counts.passes or counts.failures
            return [(f"{counts.passes:,} passed, {counts.failures:,} failed" if ran else "no tests ran") + skipped]
        case Plain():
            return ["kept, not read"]


def _naming(model: str | None, finding: str) -> str:
    return f"{model}: {finding}" if model else finding


def _score(run: BenchmarkRun) -> str:
    spend = f"{dollars(run.spend)} spent" if run.spend else "spend unknown"
    return f"{run.passes:,} of {run.attempts:,} attempts passed, {spend}"


def dollars(amount: Decimal) -> str:
    """Dollars and cents, with enough places that a small amount never looks free."""
    return f"${amount:,.{max(2, 1 - amount.adjusted())}f}"
