"""Serving the demo's made-up vendor, the folder `vendor/`, for the real watcher to fetch."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from fieldkit.errors import UserError

HOST = "127.0.0.1"
PORTS = range(20000, 32000)  # below those that systems hand out at random, so the one chosen is likely to stay free


class VendorHandler(SimpleHTTPRequestHandler):
    def do_GET(self) -> None:
        del self.headers["If-Modified-Since"]  # it counts whole seconds, and would hide a quick second edit
        super().do_GET()

    def log_message(self, format: str, *args: Any) -> None:
        """Checks come every few seconds, and would fill the terminal."""


def _bind(data: Path) -> ThreadingHTTPServer:
    # The demo's sources store their address, so the port is chosen once for a data folder.
    port_file = data / "vendor-port"
    ports = [int(port_file.read_text())] if port_file.exists() else random.sample(PORTS, 20)
    for port in ports:
        with suppress(OSError):
            server = ThreadingHTTPServer((HOST, port), partial(VendorHandler, directory=str(data / "vendor")))
            break
    else:
        raise UserError(
            f"The demo's vendor needs port {port}, which is in use. Free it, or delete {data} to start afresh."
        )
    if not port_file.exists():
        port_file.write_text(f"{port}\n")
    return server


@contextmanager
def served_vendor(data: Path) -> Iterator[str]:
    """Serve `data/vendor/` on loopback, and give its host:port."""
    (data / "vendor").mkdir(exist_ok=True)
    with _bind(data) as server:
        threading.Thread(target=server.serve_forever, args=[0.2], daemon=True).start()
        try:
            yield f"{HOST}:{server.server_port}"
        finally:
            server.shutdown()
