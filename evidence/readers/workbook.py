"""The cells of an XLSX workbook, as text.

They are read in a child process with a memory limit. calamine lays a sheet out in full and copies a shared string into
each cell, so a file of a few kilobytes can ask for gigabytes, and a failed allocation aborts the process that made it.
"""

import io
import json
from functools import partial

from boundary.child_process import ChildCrashError, ChildTimeoutError, run_in_child
from fieldkit.errors import UserError

MAX_CELLS = 5_000_000
MAX_CELL_LENGTH = 1_000
MAX_MEMORY_BYTES = 768 * 2**20
MAX_SECONDS = 60
TOO_LARGE = f"its sheets span more than {MAX_CELLS:,} cells, or need too much memory or time"

Sheets = dict[str, list[list[str]]]


class WorkbookError(UserError):
    """The workbook is damaged or too large."""


def read_sheets(workbook: bytes) -> Sheets:
    """The rows of each visible sheet, from row 1. Raises `WorkbookError`."""
    read = partial(_sheets_as_json, workbook)
    try:
        sheets: Sheets = json.loads(run_in_child(read, max_seconds=MAX_SECONDS, max_memory_bytes=MAX_MEMORY_BYTES))
    except (ChildTimeoutError, ChildCrashError):
        raise WorkbookError(TOO_LARGE) from None
    return sheets


def _sheets_as_json(workbook: bytes) -> str:
    """Runs in the child. It returns JSON because pickle would use memory to keep track of every cell."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    sheets: Sheets = {}
    cells = 0
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(workbook))
        for metadata in book.sheets_metadata:
            if metadata.typ == SheetTypeEnum.WorkSheet and metadata.visible == SheetVisibleEnum.Visible:
                sheet = book.get_sheet_by_name(metadata.name, load_merged_cells=False)
                cells += (sheet.total_height + 1) * (sheet.total_width + 1)
                if cells > MAX_CELLS:
                    raise WorkbookError(TOO_LARGE)
                sheets[metadata.name] = [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    except CalamineError as error:
        raise WorkbookError(str(error)[:200]) from None
    return json.dumps(sheets)


def _text(cell: object) -> str:
    if isinstance(cell, str):
        return cell[:MAX_CELL_LENGTH]
    return str(cell).removesuffix(".0")
