"""The guard's log: one line of JSON for each call and each warning."""

import json
import sys
from datetime import UTC, datetime
from typing import Literal, TextIO

Level = Literal["info", "warning", "error"]


class Log:
    def __init__(self, file: TextIO | None = None) -> None:
        """Writes to standard error, or to the file. Errors, and lines that the file will not take, go there anyway."""
        self._file = file

    def write(self, level: Level, event: str, **fields: object) -> None:
        at = datetime.now(UTC).isoformat(timespec="milliseconds")
        line = json.dumps({"at": at, "level": level, "event": event, **fields}) + "\n"  # ASCII, so safe on a terminal
        if self._file:
            try:
                _put(line, self._file)
            except OSError as error:
                Log().write("error", "log_failed", reason=error.strerror)
            else:
                if level != "error":
                    return
        _put(line, sys.stderr)

    def point_out(self, event: str, **fields: object) -> None:
        """Warn on standard error of what is otherwise only in the file. With no file it is there already."""
        if self._file:
            Log().write("warning", event, **fields)


def _put(line: str, file: TextIO) -> None:
    file.write(line)
    file.flush()
