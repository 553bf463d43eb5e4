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


class Logger(glogging.Logger):
    """Sends gunicorn's messages the way of all others."""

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
    address.publish(host, listener)
    # On this machine's own disk, unlike what follows `prepare`. It starts empty, as counts do.
    scratch = tempfile.mkdtemp(prefix="readygate-web-")
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = scratch
    parent = os.getpid()
    try:
        checks.load_part()
        checks.prepare(migrate=False)
        Gunicorn(
            bind=f"fd://{listener.detach()}",
            workers=processes,
            threads=THREADS,
            worker_class="gthread",
            worker_tmp_dir=scratch,
            preload_app=True,
            limit_request_line=8190,
            logger_class=Logger,
            control_socket_disable=True,
            when_ready=lambda arbiter: logger.info("Readygate is running at %s", settings.BASE_URL),
        ).run()
    finally:
        if os.getpid() == parent:  # gunicorn's children leave by this way too
            shutil.rmtree(scratch)
