"""The Celery worker and beat: each alone, or as the child of `readygate serve`, both in one process."""

import io
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import django
from celery.beat import Service
from celery.concurrency import thread
from celery.concurrency.base import apply_target
from celery.worker import state
from django.db import Error, close_old_connections, connections

from readygate.celery import app
from readygate.ops.serve import checks

logger = logging.getLogger(__name__)

# Renders take turns, as they are bound by the processor. Fetches and sends mostly wait, each on one host.
LANE_THREADS = {"records": 1, "watches": 16, "outbox": 8}
OTHER_LANE_THREADS = 2
MARK_SECONDS = 5

os.environ["CELERY_SKIP_CHECKS"] = "1"  # Django's checks would load every view


class Lanes(thread.TaskPool):
    """Gives each package's tasks threads of their own, so that slow fetches or renders hold up nothing else."""

    def on_start(self) -> None:
        self.lanes: dict[str, ThreadPoolExecutor] = {}

    def on_apply(  # type: ignore[override]
        self,
        target: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        callback: Callable[..., Any],
        accept_callback: Callable[..., Any],
        correlation_id: str,
        **_: Any,
    ) -> None:
        request = state.requests[correlation_id]

        def run() -> None:
            if request.revoked():  # it expired while it waited for its lane
                state.task_ready(request)
            else:
                apply_target(target, args, kwargs, callback, accept_callback)

        package = request.name.partition(".")[0]
        if package not in self.lanes:
            self.lanes[package] = ThreadPoolExecutor(LANE_THREADS.get(package, OTHER_LANE_THREADS), package)
        self.lanes[package].submit(run)


def _exit_after(part: Callable[[], object]) -> None:
    """End the process when `part` ends, without waiting for tasks: whatever they leave undone is found by query."""
    try:
        part()
    except Exception:
        logger.exception("Stopping")
        os._exit(1)
    os._exit(0)


def _alongside(part: Callable[[], object]) -> None:
    threading.Thread(target=_exit_after, args=[part], daemon=True).start()


def _keep_marking() -> None:
    """Until this worker's data folder turns out not to be the others'."""
    from readygate.ops import shared_folder  # models can be imported only once Django is loaded

    while True:
        time.sleep(MARK_SECONDS)
        close_old_connections()
        try:
            shared_folder.join()
        except (Error, OSError) as error:
            logger.warning("Cannot mark the data folder: %s", error)


def _work() -> None:
    _alongside(_keep_marking)
    # With a limit on prefetching, the tasks that wait in one lane would keep every other lane's in the broker.
    app.WorkController(
        pool_cls=Lanes, prefetch_multiplier=0, without_gossip=True, without_heartbeat=True, without_mingle=True
    ).start()


def _beat() -> None:
    Service(app, scheduler_cls=app.conf.beat_scheduler).start()  # left to itself, it keeps files in the current folder


def _run_alone(name: str, part: Callable[[], None]) -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: os._exit(0))
    connections.close_all()
    logger.info("The %s is running", name)
    _exit_after(part)


def run_worker() -> None:
    with checks.checking_pango():
        checks.load_part()
        checks.prepare(migrate=False)
    _run_alone("worker", _work)


def run_beat() -> None:
    checks.load_part()
    checks.prepare(migrate=False)
    _run_alone("scheduler", _beat)


def main() -> None:
    """Run both, until standard input ends."""
    _alongside(io.FileIO(sys.stdin.fileno()).readall)
    django.setup()
    app.loader.import_default_modules()  # here, and not by two threads at once
    _alongside(_beat)
    _exit_after(_work)


if __name__ == "__main__":
    main()
