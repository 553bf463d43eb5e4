"""Keeping one worker process alive for as long as the server runs."""

import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import click

MAX_RESTART_DELAY_SECONDS = 30


def _keep_alive(stopping: threading.Event) -> None:
    delay = 0.0
    while not stopping.wait(delay):
        started = time.monotonic()
        # The worker exits when its standard input closes, as it does even if the server is killed. A new session
        # keeps Ctrl-C from reaching it, and -P keeps the current folder off its import path.
        command = [sys.executable, "-P", "-m", "readygate.ops.serve.worker"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as worker:
            while worker.poll() is None:
                if stopping.wait(0.5):
                    worker.kill()
                    return
        crashing = time.monotonic() - started < MAX_RESTART_DELAY_SECONDS
        delay = min(max(delay * 2, 0.25), MAX_RESTART_DELAY_SECONDS) if crashing else 0
        click.echo(f"The worker stopped with status {worker.returncode}. Starting another.", err=True)


@contextmanager
def supervised_worker() -> Iterator[None]:
    stopping = threading.Event()
    supervisor = threading.Thread(target=_keep_alive, args=[stopping], daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        supervisor.join()
