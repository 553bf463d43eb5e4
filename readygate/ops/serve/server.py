"""Starting the app in one command: check, migrate, then run the web server and the worker until told to stop."""

import logging
import os
import signal
import socket
from contextlib import ExitStack
from importlib import import_module

import click
from django.conf import settings
from waitress.server import BaseWSGIServer, create_server

from readygate.demo.vendor_server import served_vendor
from readygate.ops.data_folder import open_folder
from readygate.ops.serve import address, checks
from readygate.ops.serve.supervisor import supervised_worker
from readygate.ops.startup import load_django

MAX_BODY_IN_MEMORY = 10 * 2**20
VARIABLES_IGNORED_IN_DEMO = (
    "READYGATE_URL",
    "READYGATE_HOSTS",
    "READYGATE_BROKER_URL",
    "READYGATE_FILES",
    "DATABASE_URL",
    "REDIS_URL",
)


def serve(host: str, port: int, *, demo: bool) -> None:
    """Run until Ctrl-C or SIGTERM, either of which raises KeyboardInterrupt if it comes during start-up."""
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    os.umask(0o077)
    with ExitStack() as stack:
        listener = stack.enter_context(address.listen(host, port, loopback_only=demo))
        folder = open_folder(lock=True, demo=demo)
        # Settings are read from the environment, which the worker inherits.
        os.environ.update(READYGATE_DATA=str(folder), READYGATE_DEMO=str(int(demo)))
        if demo:
            for name in VARIABLES_IGNORED_IN_DEMO:
                os.environ.pop(name, None)
            vendor = stack.enter_context(served_vendor(folder))
            address.append_to_variable("READYGATE_FETCH_ALLOW", vendor)
        address.export_address(host, listener)

        with checks.checking_pango():
            load_django()
            checks.prepare(migrate=True, alone=True)
        if demo:
            import_module("readygate.demo.seed").prepare(f"http://{vendor}")
        stack.enter_context(supervised_worker())
        web = _create_web_server(listener)
        click.echo(f"Data is kept in {settings.DATA_DIR}")
        checks.offer_first_start()
        click.echo(f"Readygate is running at {settings.BASE_URL} (Ctrl-C stops it)")
        web.run()  # this thread's database connection stays open, which tells `restore` that the database is in use


def _create_web_server(listener: socket.socket) -> BaseWSGIServer:
    from readygate import wsgi  # importing it loads the app

    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns whenever a request waits for a thread
    server = create_server(
        wsgi.application,
        sockets=[listener],
        threads=8,
        ident="Readygate",
        clear_untrusted_proxy_headers=False,  # the settings say which are trusted
        max_request_body_size=wsgi.MAX_BODY_BYTES,
        # Waitress writes a larger body to disk before the app sees it, and hangs up if the disk is full.
        inbuf_overflow=MAX_BODY_IN_MEMORY,
        recv_bytes=2**18,
        asyncore_use_poll=True,
    )
    assert isinstance(server, BaseWSGIServer)  # it has one socket
    return server
