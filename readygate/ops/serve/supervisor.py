"""Keeping one worker process alive for as long as the server runs."""

import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import click

MAX_PAUSE = 30


def _keep_alive(stopping: threading.Event) -> None:
    pause = 0.0
    while not stopping.wait(pause):
        started = time.monotonic()
        # The worker ends when this pipe closes, which even `kill -9` of the server brings about. A session of its
        # own keeps Ctrl-C from it, and -P keeps the current folder off its import path.
        command = [sys.executable, "-P", "-m", "readygate.ops.serve.worker"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as worker:
            while worker.poll() is None:
                if stopping.wait(0.5):
                    worker.kill()
                    return
        crashing = time.monotonic() - started < MAX_PAUSE
        pause = min(max(pause * 2, 0.25), MAX_PAUSE) if crashing else 0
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
