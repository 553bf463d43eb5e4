"""Running WeasyPrint in a child process, which is stopped when idle to free its memory."""

import subprocess
import sys
from dataclasses import dataclass, field
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from threading import RLock, Timer, current_thread
from typing import Literal

IDLE_SECONDS = 20
TIMEOUT_SECONDS = 600
# -P keeps the current folder's modules out. pyHanko warns of DSA, which is not used, whenever it is imported.
COMMAND = (sys.executable, "-P", "-W", "ignore:DSA is deprecated", "-m", "records.pdf.typesetting")


class TypesettingError(Exception):
    """The child raised an error, died or took too long. The message is for the log."""


@dataclass(frozen=True)
class EmbeddedFile:
    name: str
    description: str
    role: Literal["Source", "Supplement"]  # to the document, in PDF/A's terms
    content: bytes


@dataclass(frozen=True)
class PdfJob:
    html: str
    must_fit: bool = True  # give up if page one runs over
    write: bool = True  # if not, only see whether it fits
    files: tuple[EmbeddedFile, ...] = ()
    key: int | None = field(default=None, repr=False)  # the private value of the key to sign with


@dataclass(frozen=True)
class PdfResult:
    fits: bool
    pdf: bytes = b""
    missing: frozenset[str] = frozenset()  # characters that no font has; with any, the PDF is not valid or signed


class TypesetterProcess:
    """Runs jobs one at a time in a child process, which it starts on demand. Safe to share between threads."""

    def __init__(self, stylesheet: Path, idle_seconds: float = IDLE_SECONDS) -> None:
        self.stylesheet = stylesheet
        self.idle_seconds = idle_seconds
        self.child: subprocess.Popen[bytes] | None = None
        self._connection: Connection
        self._timer: Timer | None = None
        self._lock = RLock()

    def run(self, job: PdfJob) -> PdfResult:
        with self._lock:
            if self.child is None or self.child.poll() is not None:
                self._start()
            try:
                self._connection.send(job)
                if not self._connection.poll(TIMEOUT_SECONDS):
                    raise TimeoutError
                result: PdfResult | str = self._connection.recv()
            except (EOFError, OSError) as error:
                self.stop()
                raise TypesettingError("The typesetter ended or took too long. Is Pango installed?") from error
            self._stop_later()
        if isinstance(result, str):
            raise TypesettingError(result)
        return result

    def stop(self) -> None:
        with self._lock:
            if self.child:
                self._connection.close()
                self.child.kill()
                self.child.wait()
                self.child = None

    def _start(self) -> None:
        self.stop()
        self._connection, child_end = Pipe()
        with child_end:
            command = [*COMMAND, str(child_end.fileno()), str(self.stylesheet)]
            self.child = subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=[child_end.fileno()])

    def _stop_later(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = Timer(self.idle_seconds, self._stop_if_idle)
        self._timer.daemon = True
        self._timer.start()

    def _stop_if_idle(self) -> None:
        with self._lock:
            if current_thread() is self._timer:  # otherwise a job ran while this waited for the lock
                self.stop()
