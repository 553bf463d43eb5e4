"""The guard's log: one line of JSON for each call and each warning."""

import json
import sys
from datetime import UTC, datetime
from typing import Literal, TextIO

Level = Literal["info", "warning", "error"]


class Log:
    def __init__(self, file: TextIO | None = None) -> None:
        """Writes to standard error, or to the file. Errors and failed writes always go to standard error."""
        self._file = file

    def write(self, level: Level, event: str, **fields: object) -> None:
        timestamp = datetime.now(UTC).isoformat(timespec="milliseconds")
        # ASCII, so safe on a terminal.
        line = json.dumps({"at": timestamp, "level": level, "event": event, **fields}) + "\n"
        if self._file:
            try:
                _write_line(line, self._file)
            except OSError as error:
                Log().write("error", "log_failed", reason=error.strerror)
            else:
                if level != "error":
                    return
        _write_line(line, sys.stderr)

    def warn_on_stderr(self, event: str, **fields: object) -> None:
        """Warn on standard error, but only when logging to a file: otherwise the details are already there."""
        if self._file:
            Log().write("warning", event, **fields)


def _write_line(line: str, file: TextIO) -> None:
    file.write(line)
    file.flush()
