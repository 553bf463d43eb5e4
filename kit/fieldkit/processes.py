"""Running a team's shell commands within a time limit."""

import os
import re
import select
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import dropwhile
from pathlib import Path

from fieldkit import keeper
from fieldkit.signals import TICK, Signals

KEPT_BYTES = 2**20  # of a command's output, from the end
KEEPER_SECONDS = 10  # to clear up in
INTERPRETER = r"(?:\S*/)?(?:sh|bash|python[\d.]*|node|ruby|perl)"
SETTING = re.compile(r"(?!PATH=)\w+=[^(`;&|]*")
LITERAL = re.compile(r"[\w./+@ -]+")


@dataclass(frozen=True)
class Ended:
    status: int | None  # None if it ran out of time, or got away from its keeper
    output: str
    seconds: float

    @property
    def succeeded(self) -> bool:
        return self.status == 0

    @property
    def how(self) -> str:
        return f"was cut off after {self.seconds:.1f} s" if self.status is None else f"exited with {self.status}"

    @property
    def last_words(self) -> str:
        """The last line of output in brackets, to follow `how`. Empty if there was none."""
        return "".join(f" ({line.strip():.200})" for line in self.output.strip().splitlines()[-1:])


def unrunnable(command: str, folder: Path) -> str | None:
    """Why the command cannot start in the folder: its program or script is missing, or the program is not executable.

    Only its first words are read, and only if the shell has nothing to expand in them.
    """
    try:
        words = shlex.split(command, comments=True)
    except ValueError:  # the shell's quoting is richer
        return None
    program, script, *_ = [*dropwhile(SETTING.fullmatch, words), "", ""]
    if not LITERAL.fullmatch(program):
        return None
    if "/" in program:
        found = (folder / program).is_file()
        if found and not os.access(folder / program, os.X_OK):
            return f"{program} is not executable"
    else:
        asked = subprocess.run(f"command -v {shlex.quote(program)}", shell=True, cwd=folder, capture_output=True)
        found = asked.returncode == 0
    if not found:
        return f"{program} was not found"
    is_script = re.fullmatch(INTERPRETER, program) and LITERAL.fullmatch(script) and Path(script).suffix
    if is_script and not script.startswith("-") and not (folder / script).exists():
        return f"{script} was not found"
    return None


def run_contained(
    command: str, folder: Path, env: Mapping[str, str], seconds: float, signals: Signals, stdin: str, secret: str
) -> Ended:
    """Run a command that is not trusted. Nothing that it starts outlives it, and `secret` is cut from its output."""
    signals.check()
    lifeline, held = os.pipe()
    with tempfile.TemporaryFile() as given:
        given.write(stdin.encode())
        given.seek(0)
        process = subprocess.Popen(
            [sys.executable, "-P", keeper.__file__, str(lifeline), folder, command],
            cwd="/",  # with a relative PYTHONPATH, the keeper would import the agent's files
            env=env,
            stdin=given,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=[lifeline],
            start_new_session=True,
        )
    os.close(lifeline)
    assert process.stdout
    began, output, status = time.monotonic(), bytearray(), None
    try:
        while time.monotonic() - began < seconds:
            signals.check()
            status = process.poll()
            ready = select.select([process.stdout], [], [], TICK if status is None else 0)[0]
            if chunk := ready and os.read(process.stdout.fileno(), KEPT_BYTES):
                output += chunk
                if len(output) > 2 * KEPT_BYTES:
                    output = _without(secret, output)[-KEPT_BYTES:]
            elif status is not None:
                break
            elif ready:  # its output is closed, and it is about to end
                time.sleep(TICK / 10)
    finally:
        os.close(held)
        process.stdout.close()
        try:
            process.wait(KEEPER_SECONDS)
        except subprocess.TimeoutExpired:
            _kill(process)
    text = _without(secret, output)[-KEPT_BYTES:].decode(errors="replace")
    return Ended(None if status is None or status < 0 else status, text, time.monotonic() - began)


def run_trusted(command: str, folder: Path, seconds: float, signals: Signals | None) -> Ended:
    """Run a command that may leave a service running, unless it is cut off. Without `signals`, only time cuts it."""
    if signals:
        signals.check()
    # A service would keep a pipe open, and die of writing to it once it was closed.
    with tempfile.TemporaryFile() as output:
        began = time.monotonic()
        process = subprocess.Popen(
            command,
            shell=True,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            while (status := process.poll()) is None and time.monotonic() - began < seconds:
                (signals.sleep if signals else time.sleep)(TICK / 4)
        finally:
            if process.returncode is None:
                _kill(process)
        tail = os.pread(output.fileno(), KEPT_BYTES, max(0, os.fstat(output.fileno()).st_size - KEPT_BYTES))
    return Ended(status, tail.decode(errors="replace"), time.monotonic() - began)


def _kill(process: subprocess.Popen[bytes]) -> None:
    keeper.kill_descendants(process.pid)
    keeper.kill_group(process.pid)
    process.wait()


def _without(secret: str, output: bytearray) -> bytearray:
    return output.replace(secret.encode(), b"[key]") if secret else output
