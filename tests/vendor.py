"""A made-up vendor on a loopback port of its own.

Import the `vendor` fixture into a test module (or a conftest), or use `with Vendor() as vendor` and put
`vendor.authority` in READYGATE_FETCH_ALLOW.
"""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

ALIAS = "example-large-latest"
MODEL = "example-large-2026-09-03"
FINDING = "In our tests the model followed injected instructions in 8.5% of attempts, with safeguards switched on."


def models(target=MODEL, listed=(MODEL, "example-small-2026-05-01")):
    """An OpenRouter-style list in which ALIAS points at `target`."""
    alias = {"id": ALIAS, "alias_target": {"name": "Example Large", "slug": target}}
    return {"data": [alias, *({"id": name, "canonical_slug": name} for name in listed)]}


def pricing(output=50, other=2):
    """A LiteLLM-style feed, from dollars per million tokens."""
    watched = {"input_cost_per_token": 10 / 1e6, "output_cost_per_token": output / 1e6}
    return {MODEL: watched, ALIAS: watched, "example-small-2026-05-01": {"input_cost_per_token": other / 1e6}}


def system_card(finding=FINDING, menu="Pricing"):
    return f"""<!doctype html><html><head><title>System card</title></head><body>
        <nav><a href="/">Home</a> <a href="/more">{menu}</a></nav>
        <main><h1>Example Large system card</h1>
        <p>Example Large is a made-up model from a made-up vendor. This card describes how it was evaluated.</p>
        <p>{finding}</p></main></body></html>"""


@dataclass
class Reply:
    """`body` is bytes, text, a dict or list (sent as JSON), or a function that writes the whole answer to a stream."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


class Vendor(ThreadingHTTPServer):
    """Starts with /models.json, /pricing.json and /system-card.html.

    `requests` holds (method, path, body), and `heard` each one's headers. A reply with an ETag honours If-None-Match.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.authority = f"127.0.0.1:{self.server_port}"
        self.requests = []
        self.heard = []
        self.replies = {}
        self.serve("/models.json", models())
        self.serve("/pricing.json", pricing())
        self.serve("/system-card.html", system_card())

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def url(self, path):
        return f"http://{self.authority}{path}"

    def serve(self, path, *replies):
        """Answer `path` with each reply (or bare body) in turn, and with the last from then on. Returns its address."""
        self.replies[path] = [reply if isinstance(reply, Reply) else Reply(reply) for reply in replies]
        return self.url(path)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.path, sent))
        self.server.heard.append(self.headers)
        replies = self.server.replies.get(self.path, [Reply("Not found", 404)])
        with suppress(ConnectionError):
            self.answer(replies.pop(0) if len(replies) > 1 else replies[0])

    do_POST = do_GET

    def answer(self, reply):
        if callable(reply.body):
            reply.body(self.wfile)
            return
        if "ETag" in reply.headers and reply.headers["ETag"] == self.headers["If-None-Match"]:
            reply = Reply(b"", 304, reply.headers)
        body = json.dumps(reply.body) if isinstance(reply.body, dict | list) else reply.body
        body = body.encode() if isinstance(body, str) else body
        self.send_response(reply.status)
        for name, value in ({"Content-Length": len(body)} | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture
def vendor(settings):
    with Vendor() as server:
        settings.FETCH_ALLOW = [server.authority]
        yield server
