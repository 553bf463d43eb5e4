"""The Celery app. Importing this module binds every `@shared_task` to it, in every thread.

The database is the truth and the broker a nudge: each scheduled task finds its work by query.
"""

import os
import sys
from datetime import UTC, datetime
from typing import Any

from celery import Celery
from django.conf import settings

from readygate import broker

SCHEDULED = (
    "watches.tasks.check_due",
    "assessments.tasks.sweep",
    "records.tasks.render_pending",
    "evidence.tasks.read_waiting",
    "assessments.landing.land_waiting",
)
LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)


def configuration() -> dict[str, Any]:
    every = 1.5 if settings.DEMO else 15
    if url := os.environ.get("READYGATE_BROKER_URL"):
        transport: dict[str, Any] = {"broker_url": url}
    else:
        transport = {
            "broker_url": "filesystem://localhost",  # the host is unused, but kombu warns without one
            "broker_transport": "readygate.broker:Transport",
            "broker_transport_options": broker.options(settings.DATA_DIR / "queue"),
        }
    return transport | {
        "beat_schedule": {
            # Due at once on every start, to pick up what a stop left undone.
            task: {"task": task, "schedule": every, "last_run_at": LONG_AGO, "options": {"expires": every}}
            for task in SCHEDULED
        },
        "beat_scheduler": "celery.beat:Scheduler",
        "imports": ["assessments.landing"],
        "task_ignore_result": True,
        "worker_enable_remote_control": False,
        "worker_hijack_root_logger": False,
    }


os.environ.setdefault("DJANGO_SETTINGS_MODULE", "readygate.settings")
_path = sys.path.copy()
app = Celery("readygate")
sys.path[:] = _path  # Celery puts the current folder first, where a user's own `formats.py` would shadow ours
app.set_default()
app.add_defaults(configuration)
app.autodiscover_tasks()
