"""The web app alone, under gunicorn."""

import logging
import os
import shutil
import tempfile
from typing import Any

from django.conf import settings
from django.db import connections
from gunicorn import glogging
from gunicorn.app.base import BaseApplication

from readygate.ops.serve import address, checks

THREADS = 4

logger = logging.getLogger(__name__)


class GunicornLogger(glogging.Logger):
    """Passes gunicorn's messages to the root logger."""

    def setup(self, cfg: Any) -> None:
        self.error_log.propagate = True


class Gunicorn(BaseApplication):
    def __init__(self, **options: Any) -> None:
        self.options = options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        from readygate.wsgi import application

        connections.close_all()  # a forked process must not share one
        return application


def run(host: str, port: int, processes: int) -> None:
    listener = address.listen(host, port, loopback_only=False)
    address.export_address(host, listener)
    # For the processes' metrics. It comes before `load_installation`, which moves temporary files to the (shared) data
    # folder, and before the app is loaded, because prometheus_client reads the variable on import.
    scratch = tempfile.mkdtemp(prefix="readygate-web-")
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = scratch
    parent = os.getpid()
    try:
        checks.load_installation()
        Gunicorn(
            bind=f"fd://{listener.detach()}",
            workers=processes,
            threads=THREADS,
            worker_class="gthread",
            worker_tmp_dir=scratch,
            preload_app=True,
            limit_request_line=8190,
            logger_class=GunicornLogger,
            control_socket_disable=True,
            when_ready=lambda arbiter: logger.info("Readygate is running at %s", settings.BASE_URL),
        ).run()
    finally:
        if os.getpid() == parent:  # gunicorn's forked children run this block too
            shutil.rmtree(scratch)
