"""A real `readygate serve`, or its parts, for tests that need the whole thing. tests/stack.py picks the database."""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests import stack

READYGATE = Path(sys.executable).with_name("readygate")
PATIENCE = 90


def eventually(condition, what="the condition"):
    """Wait until `condition()` is true, and return its value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.05)
    return value


def environment(data, env=None):
    """What a user's shell would hold: nothing of the tests' own settings. On PostgreSQL, `data` has a database."""
    ours = ("READYGATE_", "DJANGO_", "CELERY_")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    if stack.ON_STACK:
        inherited["DATABASE_URL"] = stack.database_for(data)
    return inherited | {"READYGATE_DATA": str(data)} | (env or {})


@dataclass
class Server:
    process: subprocess.Popen
    data: Path
    log: Path

    @property
    def output(self):
        """All that the server and its worker have printed so far."""
        return self.log.read_text()

    @property
    def url(self):
        return self._printed(r"is running at ([^\s\"]+)")

    @property
    def first_start_link(self):
        """None once a user exists."""
        return self._printed(r"one-time link: (\S+)")

    def _printed(self, pattern):
        found = re.search(pattern, self.output)
        return found and found[1]


@contextmanager
def started(*arguments, data=None, env=None, command=READYGATE):
    """Run `readygate` with `arguments` (serve, web, worker or beat), wait until it says so, and stop it afterwards.

    It has a new data folder unless given `data`. `env` adds to its environment.
    """
    with tempfile.TemporaryDirectory(prefix="readygate-running-") as scratch:
        data, log = Path(data or Path(scratch, "data")), Path(scratch, "output")
        with log.open("w") as output:
            process = subprocess.Popen(
                [command, *arguments],
                env=environment(data, env),
                cwd=scratch,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
        server = Server(process, data, log)
        try:
            eventually(lambda: "is running" in server.output or process.poll() is not None, "the server to start")
            assert "is running" in server.output, "The server did not start."
            yield server
        finally:
            process.terminate()
            try:
                process.wait(20)
            finally:
                process.kill()
                print(server.output)  # pytest shows it beside a failure


def running(*arguments, demo=False, **options):
    """A whole server on a free port, as `started` gives it. `arguments` add to its command line."""
    port = [] if "--port" in arguments else ["--port", "0"]
    return started("serve", *port, *(["--demo"] if demo else []), *arguments, **options)


def finished(*arguments, data, env=None):
    """Run `readygate` to its end."""
    command = [READYGATE, *arguments]
    return subprocess.run(command, env=environment(data, env), capture_output=True, text=True, timeout=2 * PATIENCE)
