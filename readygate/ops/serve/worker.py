"""The Celery worker and beat: each alone, or as the child of `readygate serve`, both in one process."""

import faulthandler
import gc
import io
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable

import django
from django.db import Error, close_old_connections, connection

from readygate.celery import app
from readygate.ops.serve import checks
from readygate.ops.serve.supervisor import HUNG_SECONDS, Watchdog
from readygate.ops.task_limits import activity

logger = logging.getLogger(__name__)

# Threads are started on demand. Most would be waiting for a slot (see task_limits.py), with no database connection.
MAX_THREADS = 2000
MARK_SECONDS = 5
MAX_TASK_SECONDS = 3600

os.environ["CELERY_SKIP_CHECKS"] = "1"  # Django's checks would load every view


def _exit_after(function: Callable[[], object]) -> None:
    """End the process when `function` ends, without waiting for tasks: whatever they leave undone is found by query."""
    try:
        function()
    except Exception:
        logger.exception("Stopping")
        os._exit(1)
    os._exit(0)


def _start_thread(function: Callable[[], object]) -> None:
    threading.Thread(target=_exit_after, args=[function], daemon=True).start()


def _renew_folder_mark() -> None:
    """Loop until it raises `SharedFolderError`: this worker's data folder is not the one that the others use."""
    from readygate.ops import shared_folder  # models can be imported only once Django is loaded

    while True:
        # If this loop stops, the process is frozen: log every thread's stack and exit, to be started again.
        faulthandler.dump_traceback_later(HUNG_SECONDS, exit=True)
        time.sleep(MARK_SECONDS)
        close_old_connections()
        try:
            shared_folder.join()
        except (Error, OSError) as error:
            logger.warning("Cannot mark the data folder: %s", error)


def _restart(reason: str) -> None:
    """Start this command afresh, in the same process."""
    logger.error("%s. Restarting", reason)
    os.execv(sys.executable, sys.orig_argv)


def _restart_when_hung() -> None:
    """Another worker may keep the heartbeat going, so this one must also get a share of the scheduled tasks."""
    started_at = time.monotonic()
    watchdogs = {
        "No heartbeat": Watchdog(started_at),
        "No task taken": Watchdog(started_at, lambda: activity.last_taken_at),
    }
    while True:
        for symptom, watchdog in watchdogs.items():
            if watchdog.is_hung(time.monotonic()):
                _restart(f"{symptom} for {HUNG_SECONDS} seconds: this worker hangs, or beat is not running")
        connection.close()
        time.sleep(MARK_SECONDS)


def _restart_when_a_task_hangs() -> None:
    """It holds a slot of its kind for ever, while the heartbeat goes on."""
    while not (hung := activity.started_before(time.monotonic() - MAX_TASK_SECONDS)):
        time.sleep(MARK_SECONDS)
    _restart(f"{hung[0]} has run for {MAX_TASK_SECONDS} seconds")


def _run_celery_worker() -> None:
    _start_thread(_renew_folder_mark)
    _start_thread(_restart_when_a_task_hangs)
    worker = app.WorkController(
        pool_cls="threads",
        concurrency=MAX_THREADS,
        prefetch_multiplier=0,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    gc.freeze()  # a full collection stops every thread, so spare it the modules that are loaded for good
    worker.start()


def _run_celery_beat() -> None:
    """Send each scheduled task at once, and then at its interval.

    Celery's own scheduler follows the wall clock, so it would stop for as long as the clock was set back.
    """
    due_at = dict.fromkeys(app.conf.beat_schedule, 0.0)
    while True:
        for name, entry in app.conf.beat_schedule.items():
            if due_at[name] <= time.monotonic():
                due_at[name] = time.monotonic() + entry["schedule"]
                try:
                    app.send_task(entry["task"], entry.get("args"), **entry.get("options", {}))
                except Exception as error:  # such as a full disk or a full Redis
                    logger.warning("Cannot queue %s: %s", name, error)
        time.sleep(max(min(due_at.values()) - time.monotonic(), 0))


def _run_alone(name: str, function: Callable[[], None]) -> None:
    """This thread's database connection stays open, which tells `restore` that the database is in use."""
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: os._exit(0))
    logger.info("The %s is running", name)
    _exit_after(function)


def run_worker() -> None:
    with checks.checking_pango():
        checks.load_installation()
    _start_thread(_restart_when_hung)
    _run_alone("worker", _run_celery_worker)


def run_beat() -> None:
    checks.load_installation()
    _run_alone("scheduler", _run_celery_beat)


def main() -> None:
    """Run the worker and the scheduler until standard input is closed."""
    _start_thread(io.FileIO(sys.stdin.fileno()).readall)
    django.setup()
    app.loader.import_default_modules()  # before the two threads would each import them
    _start_thread(_run_celery_beat)
    _exit_after(_run_celery_worker)


if __name__ == "__main__":
    main()
