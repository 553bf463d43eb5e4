"""Running a `tools_command` or a `prompts_command`."""

import os
import re
import subprocess
import tempfile
import time
from pathlib import Path
from typing import IO, Any

from fieldkit.repository.config import BuildError
from fieldkit.repository.files import parse_json
from fieldkit.signals import DeferredSignals

MAX_OUTPUT_BYTES = 64 * 2**20
STDERR_TAIL_BYTES = 2**16
POLL_SECONDS = 0.005


def child_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name != "READYGATE_TOKEN"}


def run_export(key: str, command: str, folder: Path, seconds: float) -> Any:
    """The JSON that the shell command prints. Raises `BuildError` if it fails, prints too much or takes too long."""
    label = f"{key} ({command:.100})"
    # Files, not pipes: a process that the command leaves running would hold a pipe open.
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr, DeferredSignals() as signals:
        process = subprocess.Popen(
            command,
            shell=True,
            cwd=folder,
            env=child_environment(),
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
        )
        deadline = time.monotonic() + seconds
        try:
            while process.poll() is None:
                signals.check()
                if time.monotonic() > deadline:
                    raise BuildError(f"{label} did not finish within {seconds:g} s.")
                if any(os.fstat(file.fileno()).st_size > MAX_OUTPUT_BYTES for file in (stdout, stderr)):
                    raise BuildError(f"{label} printed over {MAX_OUTPUT_BYTES // 2**20} MB.")
                time.sleep(POLL_SECONDS)
        finally:
            if process.poll() is None:
                kill_tree(process)
        signals.check()
        if process.returncode:
            cause = last_error(stderr)
            raise BuildError(f"{label} exited with {process.returncode}{f': {cause:.300}' if cause else '.'}")
        stdout.seek(0)
        output = stdout.read()
    if not output.strip():
        raise BuildError(f"{label} printed nothing.")
    return parse_json(output, f"The output of {label}")


def last_error(stderr: IO[Any]) -> str:
    """The line of a process's standard error that best says why it failed. Node prints a stack trace after it."""
    with open(stderr.fileno(), "rb", closefd=False) as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - STDERR_TAIL_BYTES))
        lines = file.read().decode(errors="replace").strip().splitlines()
    errors = [line for line in lines if re.match(r"[\w.]*(Error|Exception)\b", line)]
    return (errors or lines or [""])[-1].strip()


def kill_tree(process: subprocess.Popen[bytes]) -> None:
    from fieldkit.supervisor import kill_descendants  # slow to import, and rarely needed

    kill_descendants(process.pid)
    process.kill()
    process.wait()
