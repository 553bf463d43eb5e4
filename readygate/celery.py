"""The Celery app. Importing this module binds every `@shared_task` to it, in every thread.

The database is the truth and the broker a nudge: each scheduled task finds its work by query.
"""

import os
import ssl
import sys
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from celery import Celery, signals
from django.conf import settings
from django.db import close_old_connections

from readygate.ops import broker
from readygate.ops.courier import Courier

SCHEDULED = (
    "watches.tasks.check_due",
    "assessments.tasks.sweep",
    "records.tasks.render_pending",
    "evidence.tasks.read_waiting",
    "assessments.tasks.attach_uploads",
    "readygate.ops.heartbeat.beat",
)
LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)


def _transport() -> dict[str, Any]:
    if url := os.environ.get("READYGATE_BROKER_URL"):
        return {"broker_url": url}
    if settings.REDIS_URL:
        return {
            "broker_url": settings.REDIS_URL,
            "broker_transport_options": {"socket_connect_timeout": 5, "socket_timeout": 10, "socket_keepalive": True},
            # Left to itself, kombu does not check the server's certificate.
            "broker_use_ssl": settings.REDIS_URL.startswith("rediss:") and {"ssl_cert_reqs": ssl.CERT_REQUIRED},
            "broker_connection_max_retries": None,
            # Named for the database, so that two installations can share a Redis.
            "task_default_queue": f"readygate.{Path(settings.DATABASES['default']['NAME']).name}",
        }
    return {
        "broker_url": "filesystem://localhost",  # the host is unused, but kombu warns without one
        "broker_transport": "readygate.ops.broker:Transport",
        "broker_transport_options": broker.options(settings.DATA_DIR / "queue"),
    }


def configuration() -> dict[str, Any]:
    every = 1.5 if settings.DEMO else 15
    return _transport() | {
        "beat_schedule": {
            # Due at once on every start, to pick up what a stop left undone.
            task: {"task": task, "schedule": every, "last_run_at": LONG_AGO, "options": {"expires": every}}
            for task in SCHEDULED
        },
        "beat_scheduler": "celery.beat:Scheduler",
        "imports": ["readygate.ops.heartbeat"],
        "task_ignore_result": True,
        "worker_enable_remote_control": False,
        "worker_hijack_root_logger": False,
        "CELERY_DB_REUSE_MAX": sys.maxsize,  # or it reconnects for each task; `_tend_connections` decides instead
    }


@signals.task_prerun.connect
def _tend_connections(task: Any, **_: Any) -> None:
    """As before a request: drop a connection that is old or broken, and have any other checked before it is used."""
    if not task.request.is_eager:
        close_old_connections()


class App(Celery):
    courier = Courier()

    def send_task(self, *args: Any, **options: Any) -> Any:
        """Nothing waits for Redis, except the scheduler, which brings its own producer."""
        send = partial(super().send_task, *args, **options)
        if options.get("producer") or not self.conf.broker_url.startswith("redis"):
            return send()
        return self.courier.carry(send)


os.environ.setdefault("DJANGO_SETTINGS_MODULE", "readygate.settings")
_path = sys.path.copy()
app = App("readygate")
sys.path[:] = _path  # Celery puts the current folder first, where a user's own `formats.py` would shadow ours
app.set_default()
app.add_defaults(configuration)
app.autodiscover_tasks()
