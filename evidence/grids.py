"""A benchmark's tasks by their attempts, for `evidence/grid.html` to draw."""

from typing import NamedTuple

from formats.documents import Benchmark

MOST_MARKS = 40


class Row(NamedTuple):
    task: str
    letters: str
    run: str  # which of the file's runs, where it has several

    @property
    def passes(self) -> int:
        return self.letters.count("P")

    @property
    def marks(self) -> str:
        """The attempts in order; of too many to draw, those that did not pass come first."""
        return self.letters if len(self.letters) <= MOST_MARKS else "".join(sorted(self.letters)[:MOST_MARKS])

    @property
    def left_out(self) -> int:
        return max(0, len(self.letters) - MOST_MARKS)


def rows(reading: Benchmark, index: int) -> list[Row]:
    """One run's tasks, the worst first."""
    run = reading.runs[index]
    label = ", ".join(filter(None, [run.subject, run.scorer])) if len(reading.runs) > 1 else ""
    found = [Row(task, letters, label) for task, letters in reading.grids[index].items()]
    return sorted(found, key=lambda row: row.passes / (len(row.letters) or 1))
