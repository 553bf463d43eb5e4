"""A benchmark's tasks by their attempts, for `evidence/grid.html` to draw."""

from typing import NamedTuple

from fieldkit.documents import Benchmark

MAX_MARKS = 40


class GridRow(NamedTuple):
    task: str
    letters: str  # one for each attempt: P(assed), F(ailed) or E(rrored)
    run: str  # which of the file's runs, where it has several

    @property
    def passes(self) -> int:
        return self.letters.count("P")

    @property
    def marks(self) -> str:
        """The attempts to draw, in order. If there are too many, those that did not pass come first."""
        return self.letters if len(self.letters) <= MAX_MARKS else "".join(sorted(self.letters)[:MAX_MARKS])

    @property
    def left_out(self) -> int:
        return max(0, len(self.letters) - MAX_MARKS)


def rows(reading: Benchmark, index: int) -> list[GridRow]:
    """One run's tasks, the worst first."""
    run = reading.runs[index]
    label = ", ".join(filter(None, [run.subject, run.scorer])) if len(reading.runs) > 1 else ""
    grid = [GridRow(task, letters, label) for task, letters in reading.grids[index].items()]
    return sorted(grid, key=lambda row: row.passes / (len(row.letters) or 1))
