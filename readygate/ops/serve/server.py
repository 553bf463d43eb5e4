"""Starting the app in one command: check, migrate, then run the web server and the worker until told to stop."""

import logging
import os
import signal
import socket
from contextlib import ExitStack
from importlib import import_module

import click
from django.conf import settings
from django.db import connections
from waitress.server import BaseWSGIServer, create_server

from readygate.demo.vendor_server import served_vendor
from readygate.ops.serve import address, checks, spooling
from readygate.ops.serve.folder import claimed_folder
from readygate.ops.serve.supervisor import supervised_worker
from readygate.ops.startup import load_django

NOT_FOR_THE_DEMO = (
    "READYGATE_URL",
    "READYGATE_HOSTS",
    "READYGATE_BROKER_URL",
    "READYGATE_FILES",
    "DATABASE_URL",
    "REDIS_URL",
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
            for name in NOT_FOR_THE_DEMO:
                os.environ.pop(name, None)
            vendor = running.enter_context(served_vendor(folder))
            address.add_to("READYGATE_FETCH_ALLOW", vendor)
        address.publish(host, listener)

        with checks.checking_pango():
            load_django()
            checks.prepare(migrate=True, alone=True)
        if demo:
            import_module("readygate.demo.seed").prepare(f"http://{vendor}")
        running.enter_context(supervised_worker())
        web = _web_server(listener)
        _announce()
        connections.close_all()
        web.run()


def _web_server(listener: socket.socket) -> BaseWSGIServer:
    from readygate import wsgi  # importing it loads the app

    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns whenever a request waits for a thread
    server = create_server(
        wsgi.application,
        sockets=[listener],
        threads=8,
        ident="Readygate",
        clear_untrusted_proxy_headers=False,  # the settings say which are trusted
        max_request_body_size=wsgi.MAX_BODY,
        recv_bytes=2**18,
        asyncore_use_poll=True,
    )
    assert isinstance(server, BaseWSGIServer)  # it has one socket
    server.channel_class = spooling.Channel
    return server


def _announce() -> None:
    click.echo(f"Data is kept in {settings.DATA_DIR}")
    checks.offer_first_start()
    click.echo(f"Readygate is running at {settings.BASE_URL} (Ctrl-C stops it)")
