"""The child of `readygate serve`: a Celery worker and beat in one process, which ends when its standard input does."""

import io
import os
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import django
from celery.beat import Service
from celery.concurrency import thread
from celery.concurrency.base import apply_target
from celery.worker import state

from readygate.celery import app

# Renders take turns, as they are bound by the processor. Fetches mostly wait, and a host takes one thread.
LANE_THREADS = {"records": 1, "watches": 16}
OTHER_LANE_THREADS = 2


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
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def main() -> None:
    threading.Thread(target=_exit_after, args=[io.FileIO(sys.stdin.fileno()).readall], daemon=True).start()
    django.setup()
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    # With a limit on prefetching, the tasks that wait in one lane would keep every other lane's in the broker.
    worker = app.WorkController(
        pool_cls=Lanes, prefetch_multiplier=0, without_gossip=True, without_heartbeat=True, without_mingle=True
    )
    beat = Service(app, scheduler_cls=app.conf.beat_scheduler)  # left to itself, it keeps files in the current folder
    threading.Thread(target=_exit_after, args=[beat.start], daemon=True).start()
    _exit_after(worker.start)


if __name__ == "__main__":
    main()
