"""Telling a table that was cut within its last row from one that only lacks a final line break."""

from collections.abc import Sequence


def seems_cut(last: list[str], above: Sequence[list[str]]) -> bool:
    """Whether the last row stops sooner than every row above it, or partway through a value that one of them has."""
    if all(len(last) < len(row) for row in above) or all(_filled(last) < _filled(row) for row in above):
        return True
    index = len(last) - 1
    end = last[-1].strip()
    column = [cell for row in above if len(row) > index and (cell := row[index].strip())]
    return bool(end) and all(len(end) < len(cell) for cell in column) and any(cell.startswith(end) for cell in column)


def _filled(row: list[str]) -> int:
    """The number of cells, without the blank ones at the end."""
    return max((index for index, cell in enumerate(row, 1) if cell.strip()), default=0)
