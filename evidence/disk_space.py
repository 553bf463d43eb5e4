"""Recognising a full disk, and deleting the temporary files that killed processes left on it."""

import errno
import sqlite3
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from boundary import files

FULL = "The server's disk is full. Tell whoever runs it, and try again once there is room."
POSTGRESQL_DISK_FULL = "53100"
ABANDONED_SECONDS = 3600  # since its last write, which is far longer than any upload pauses or waits to be read


def has_run_out(error: BaseException | None) -> bool:
    """Whether a full disk or quota, under the files or under the database, is what led to this error."""
    return error is not None and (
        getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
        or getattr(error, "sqlstate", None) == POSTGRESQL_DISK_FULL
        or has_run_out(error.__cause__ or error.__context__)
    )


def half_written() -> list[Path]:
    """The files that are being received or stored, or were when their process was killed."""
    return [*files.incoming().iterdir(), *Path(settings.FILE_UPLOAD_TEMP_DIR).glob("*.upload*")]


def clear(paths: Iterable[Path], untouched_seconds: float = ABANDONED_SECONDS) -> None:
    """Delete each file that has not been written to for `untouched_seconds`."""
    for path in paths:
        with suppress(FileNotFoundError, IsADirectoryError):  # another process may delete it first
            if time.time() - path.stat().st_mtime >= untouched_seconds:
                path.unlink()
