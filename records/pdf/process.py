"""Typesetting in a child process, which ends when idle and so gives back the memory that WeasyPrint takes."""

import subprocess
import sys
from dataclasses import dataclass, field
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from threading import RLock, Timer, current_thread
from typing import Literal

IDLE_SECONDS = 20
DEADLINE_SECONDS = 600
# -P keeps the current folder's modules out. pyHanko warns of DSA, which is not used, whenever it is imported.
TYPESETTER = (sys.executable, "-P", "-W", "ignore:DSA is deprecated", "-m", "records.pdf.typesetting")


class TypesettingError(Exception):
    """The child raised an error, died or took too long. The message is for the log."""


@dataclass(frozen=True)
class File:
    name: str
    what: str
    role: Literal["Source", "Supplement"]  # to the document, in PDF/A's terms
    content: bytes


@dataclass(frozen=True)
class Job:
    html: str
    must_fit: bool = True  # give up if page one runs over
    write: bool = True  # if not, only see whether it fits
    files: tuple[File, ...] = ()
    key: int | None = field(default=None, repr=False)  # the private value of the key to sign with


@dataclass(frozen=True)
class Printed:
    fits: bool
    pdf: bytes = b""
    missing: frozenset[str] = frozenset()  # characters that no font has; with any, the PDF is not valid or signed


class Press:
    """Starts its child when there is a job. Threads take turns."""

    def __init__(self, stylesheet: Path, idle_seconds: float = IDLE_SECONDS) -> None:
        self.stylesheet, self.idle_seconds = stylesheet, idle_seconds
        self.child: subprocess.Popen[bytes] | None = None
        self._connection: Connection
        self._timer: Timer | None = None
        self._turn = RLock()

    def do(self, job: Job) -> Printed:
        with self._turn:
            if self.child is None or self.child.poll() is not None:
                self._start()
            try:
                self._connection.send(job)
                if not self._connection.poll(DEADLINE_SECONDS):
                    raise TimeoutError
                answer: Printed | str = self._connection.recv()
            except (EOFError, OSError) as error:
                self.stop()
                raise TypesettingError("The typesetter ended or took too long. Is Pango installed?") from error
            self._stop_later()
        if isinstance(answer, str):
            raise TypesettingError(answer)
        return answer

    def stop(self) -> None:
        with self._turn:
            if self.child:
                self._connection.close()
                self.child.kill()
                self.child.wait()
                self.child = None

    def _start(self) -> None:
        self.stop()
        self._connection, theirs = Pipe()
        with theirs:
            command = [*TYPESETTER, str(theirs.fileno()), str(self.stylesheet)]
            self.child = subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()])

    def _stop_later(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = Timer(self.idle_seconds, self._stop_if_idle)
        self._timer.daemon = True
        self._timer.start()

    def _stop_if_idle(self) -> None:
        with self._turn:
            if current_thread() is self._timer:  # or else a job came while this waited for its turn
                self.stop()
