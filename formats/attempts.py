"""Totalling a benchmark's attempts, whichever format listed them."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from typing import Literal, NamedTuple

from formats.documents import BenchmarkRun, Harness

NOT_SHOWN = Harness()


class Attempt(NamedTuple):
    task: str
    passed: bool
    errored: bool = False
    cost: Decimal | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None


def tally(
    attempts: Sequence[Attempt],
    *,
    model: str | None,
    ran_at: datetime | None,
    spend_source: Literal["gateway", "client"] = "client",
    harness: Harness = NOT_SHOWN,
) -> tuple[BenchmarkRun, dict[str, str]]:
    """One run's totals and its grid. An error is never a pass, and a total with a part missing is unknown."""
    letters = defaultdict(list)
    for attempt in attempts:
        task = unicodedata.normalize("NFC", attempt.task)  # names that look the same are one task
        letters[task].append("E" if attempt.errored else "P" if attempt.passed else "F")
    grid = {task: "".join(row) for task, row in letters.items()}
    costs = [attempt.cost for attempt in attempts if attempt.cost is not None]
    spend = sum(costs, Decimal(0)) if len(costs) == len(attempts) else None
    run = BenchmarkRun(
        model=model,
        ran_at=ran_at,
        tasks=len(grid),
        fewest_attempts=min(map(len, grid.values()), default=0),
        attempts=len(attempts),
        passes=sum(row.count("P") for row in grid.values()),
        spend=spend or None,
        spend_source=spend_source if spend else None,
        input_tokens=_total([attempt.input_tokens for attempt in attempts]),
        output_tokens=_total([attempt.output_tokens for attempt in attempts]),
        harness=harness,
    )
    return run, grid


def _total(counts: list[int | None]) -> int | None:
    return None if not counts or None in counts else sum(filter(None, counts))
