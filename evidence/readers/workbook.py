"""The cells of an XLSX workbook, as text.

They are read in a child process with a memory limit. calamine lays a sheet out in full and copies a shared string into
each cell, so a file of a few kilobytes can ask for gigabytes, and a failed allocation aborts the process that made it.
This file is also that child's script, so it imports nothing of the project.
"""

import gc
import io
import json
import subprocess
import sys

MAX_CELLS = 5_000_000
MAX_CELL_LENGTH = 1_000
MEMORY_BYTES = 768 * 1024 * 1024
SECONDS = 60
DAMAGED = 3

Sheets = dict[str, list[list[str]]]


class Unreadable(Exception):
    """The message says why."""


def sheets(workbook: bytes) -> Sheets:
    """The rows of each visible sheet, from row 1. Raises `Unreadable` if the workbook is damaged or too large."""
    too_large = f"its sheets span more than {MAX_CELLS:,} cells, or need too much memory or time"
    try:
        child = subprocess.run([sys.executable, "-P", __file__], input=workbook, capture_output=True, timeout=SECONDS)
    except subprocess.TimeoutExpired:
        raise Unreadable(too_large) from None
    if child.returncode:
        raise Unreadable(child.stdout.decode() if child.returncode == DAMAGED else too_large)
    found: Sheets = json.loads(child.stdout)
    return found


def _text(cell: object) -> str:
    if isinstance(cell, str):
        return cell[:MAX_CELL_LENGTH]
    return str(cell).removesuffix(".0")


def _main() -> int:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    gc.disable()  # nothing here forms a cycle
    found: Sheets = {}
    cells = 0
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
        for about in book.sheets_metadata:
            if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
                cells += (sheet.total_height + 1) * (sheet.total_width + 1)
                if cells > MAX_CELLS:
                    return 1
                found[about.name] = [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    except CalamineError as error:
        sys.stdout.buffer.write(str(error)[:200].encode())
        return DAMAGED
    sys.stdout.write(json.dumps(found))
    return 0


if __name__ == "__main__":
    sys.exit(_main())
