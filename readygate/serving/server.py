"""Starting the app in one command: check, migrate, then run the web server and the worker until told to stop."""

import logging
import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from urllib.parse import urlsplit

import click
from django.conf import settings
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.db import DatabaseError, connections
from waitress.server import BaseWSGIServer, MultiSocketServer, create_server

from boundary import files
from readygate.serving import address
from readygate.serving.folder import claimed_folder
from readygate.serving.supervisor import supervised_worker
from readygate.serving.vendor import served_vendor
from readygate.startup import load_django

FULL_SIZE_FILES_A_REQUEST = 10
PANGO_COMMAND = (
    "brew install pango"
    if sys.platform == "darwin"
    else "apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0 fonts-inter fonts-dejavu-core"
)


def serve(host: str, port: int, demo: bool) -> None:
    """Run until Ctrl-C or SIGTERM, either of which raises KeyboardInterrupt if it comes during start-up."""
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    os.umask(0o077)
    with ExitStack() as running:
        listener = running.enter_context(address.listen(host, port, loopback_only=demo))
        folder = running.enter_context(claimed_folder(demo))
        # Settings are read from the environment, which the worker inherits.
        os.environ.update(READYGATE_DATA=str(folder), READYGATE_DEMO=str(int(demo)))
        if demo:
            for name in ("READYGATE_URL", "READYGATE_HOSTS", "READYGATE_BROKER_URL", "DATABASE_URL", "REDIS_URL"):
                os.environ.pop(name, None)  # these belong to a real installation
            vendor = running.enter_context(served_vendor(folder))
            _add_to("READYGATE_FETCH_ALLOW", vendor)
        _publish_address(host, listener)

        with _checking_pango():
            load_django()
            _spool_in_data_folder()
            _migrate()
        if demo:
            import_module("readygate.demo.seed").prepare(f"http://{vendor}")
        running.enter_context(supervised_worker())
        web = _web_server(listener)
        _announce()
        connections.close_all()
        web.run()


def _add_to(variable: str, *items: str) -> None:
    os.environ[variable] = ",".join(filter(None, [os.environ.get(variable), *items]))


def _publish_address(host: str, listener: socket.socket) -> None:
    bound_to, port = listener.getsockname()[:2]
    names = address.names(host, bound_to)
    _add_to("READYGATE_HOSTS", *names)
    if not os.environ.get("READYGATE_URL"):
        os.environ["READYGATE_URL"] = f"http://{names[0]}:{port}"


@contextmanager
def _checking_pango() -> Iterator[None]:
    """Try WeasyPrint while the block runs, in another process, so that the web server never carries its memory."""
    command = [sys.executable, "-P", "-c", "import weasyprint"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as trial:
        yield
    if trial.returncode:
        raise click.ClickException(f"Records need Pango, which WeasyPrint could not load. Run: {PANGO_COMMAND}")


def _spool_in_data_folder() -> None:
    """Keep uploads in transit on the data folder's disk: the system's temporary folder is often memory."""
    for half_written in [*files.incoming().iterdir(), *Path(settings.FILE_UPLOAD_TEMP_DIR).glob("*.upload*")]:
        half_written.unlink()  # left by a server that was killed
    tempfile.tempdir = str(files.incoming())


def _migrate() -> None:
    try:
        call_command("migrate", interactive=False, verbosity=0)
    except DatabaseError as error:
        name, cause = settings.DATABASES["default"]["NAME"], " ".join(str(error).split())
        raise click.ClickException(f"Cannot use the database {name}: {cause}.") from error


def _web_server(listener: socket.socket) -> BaseWSGIServer | MultiSocketServer:
    application = get_wsgi_application()
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns whenever a request waits for a thread
    return create_server(
        application,
        sockets=[listener],
        threads=8,
        ident="Readygate",
        url_scheme=urlsplit(settings.BASE_URL).scheme,
        max_request_body_size=FULL_SIZE_FILES_A_REQUEST * settings.MAX_EVIDENCE_BYTES + 2**20,
        recv_bytes=2**18,
        asyncore_use_poll=True,
    )


def _announce() -> None:
    from teams.setup import first_start_link  # models can be imported only once Django is loaded

    click.echo(f"Data is kept in {settings.DATA_DIR}")
    if link := first_start_link():
        click.echo(f"Create the admin and the team with this one-time link: {link}")
    click.echo(f"Readygate is running at {settings.BASE_URL} (Ctrl-C stops it)")
