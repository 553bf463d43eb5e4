"""Whole checks per CPU-second for 500 sources, beside changedetection.io: `python -m benchmarks.watching`.

Each product runs as it ships, and every one of its processes is counted, from the moment that all its sources are
made due until the last is recorded. Pages come from loopback servers with no TLS. Needs Linux, and uv to install
changedetection.io.
"""

import argparse
import gzip
import json
import os
import random
import socket
import statistics
import string
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks import world  # isort: skip

import httpx2
from django.conf import settings
from django.utils import timezone

from tests.running import running
from watches.models import Source, Version
from watches.sources import add_address

RIVAL = "changedetection.io==0.60.10"
SOURCES = 500
SETTLE_SECONDS = 2  # counted, for whatever a product does after its last fetch
CASES = {"noise": "Bytes differ", "same": "Same bytes", "etag": "Same bytes, with ETags"}


@cache
def template(number):
    """Shaped like vendors' policy and documentation pages: about 185 KB, 750 tags and 25,000 characters of text.

    Half of it is script. `@BUILD@` marks the noise, which is all in markup, so that neither product sees a change.
    """
    rng = random.Random(number)
    size = rng.choice([0.35, 0.7, 0.9, 1.1, 1.95])
    vocabulary = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 10))) for _ in range(900)]
    styles = [f"{rng.choice(vocabulary)}-{rng.randrange(100)}" for _ in range(60)]

    def words(count):
        return " ".join(rng.choices(vocabulary, k=count))

    def tag(name, inside):
        return f'<{name} class="{" ".join(rng.sample(styles, 8))}">{inside}</{name}>'

    def links(count):
        items = (tag("li", f'<a href="/{rng.choice(vocabulary)}">{tag("span", words(2))}</a>') for _ in range(count))
        return tag("ul", "".join(items))

    def section():
        text = "".join(tag("p", f"{words(40).capitalize()}’s {tag('em', words(3))}, {words(25)}.") for _ in range(4))
        bullets = tag("ul", "".join(tag("li", words(12)) for _ in range(4)))
        row = "".join(tag("td", f"${rng.randrange(100)}") for _ in range(4))
        table = tag("table", "".join(tag("tr", tag("th", words(2)) + row) for _ in range(3)))
        return tag("section", tag("div", tag("h2", words(4)) + text + bullets + table))

    state = json.dumps([{"id": rng.getrandbits(64), "text": words(25)} for _ in range(int(450 * size))])
    head = "".join(f'<link rel="preload" href="/static/{name}.js?v=@BUILD@">' for name in styles[:30])
    body = tag("h1", words(5)) + "".join(section() for _ in range(round(10 * size)))
    return (
        f'<!doctype html><html lang="en"><head><meta charset="utf-8"><title>{words(4)}</title>{head}</head><body>'
        f"{tag('header', tag('nav', links(int(55 * size))))}{tag('main', body)}{tag('footer', links(int(55 * size)))}"
        f'<script nonce="@BUILD@">window.state = {state}</script></body></html>'
    ).encode()


class Web:
    """The hosts, each a loopback port, and what they have served."""

    def __init__(self, hosts):
        self.case, self.build, self.served, self.strays = "same", 0, [], []
        servers = [ThreadingHTTPServer(("127.0.0.1", 0), Handler) for _ in range(hosts)]
        for server in servers:
            server.web = self
            threading.Thread(target=server.serve_forever, args=[60], daemon=True).start()
        self.hosts = [f"127.0.0.1:{server.server_port}" for server in servers]
        self.urls = [f"http://{self.hosts[number % hosts]}/{number}" for number in range(SOURCES)]

    def wait_for_a_round(self):
        deadline = time.monotonic() + 900
        while len(set(self.served)) < SOURCES:
            assert time.monotonic() < deadline, f"Only {len(set(self.served))} pages were fetched."
            time.sleep(0.1)
        time.sleep(SETTLE_SECONDS)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        web = self.server.web
        etag = f'"{web.build}"'
        body = b""
        if web.case == "etag" and self.headers["If-None-Match"] == etag:
            self.send_response(304)
        else:
            body = gzip.compress(template(int(self.path[1:])).replace(b"@BUILD@", b"%08d" % web.build), 1, mtime=0)
            self.send_response(200)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Content-Encoding", "gzip")
            self.send_header("Content-Length", len(body))
        if web.case == "etag":
            self.send_header("ETag", etag)
        self.end_headers()
        self.wfile.write(body)
        web.served.append(self.path)

    def do_CONNECT(self):
        self.server.web.strays.append(self.path)
        self.send_error(403)

    def log_message(self, *args):
        pass


def cpu_seconds(pid):
    """Of a process and all its descendants, living or ended."""
    parents, ticks = {}, {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            fields = path.read_text().rpartition(")")[2].split()
            parents[int(path.parent.name)], ticks[int(path.parent.name)] = int(fields[1]), sum(map(int, fields[11:15]))
    family = [pid]
    for member in family:
        family += [child for child, parent in parents.items() if parent == member]
    return sum(ticks[member] for member in family) / os.sysconf("SC_CLK_TCK")


@contextmanager
def readygate(web):
    """Gives the server's process id, a function that starts a round, and one that confirms it was whole."""
    settings.FETCH_ALLOW = web.hosts
    lead = world.new_team().lead
    for url in web.urls:
        add_address(lead, "system-card", url, url, "", timezone.now())

    def confirm(started):
        assert Source.objects.filter(read_at__gte=started, queued_at=None).count() == SOURCES
        assert Version.objects.count() == SOURCES

    with running(data=settings.DATA_DIR, env={"READYGATE_FETCH_ALLOW": ",".join(web.hosts)}) as server:
        yield server.process.pid, lambda: Source.objects.update(due_at=timezone.now()), confirm


@contextmanager
def changedetection(web, environment):
    with tempfile.TemporaryDirectory(prefix="readygate-rival-") as scratch:
        if not environment:
            environment = Path(scratch, "environment")
            subprocess.run(["uv", "venv", "-q", environment], check=True, cwd=scratch)
            install = ["uv", "pip", "install", "-q", "--compile-bytecode", "--python", environment, RIVAL]
            subprocess.run(install, check=True, cwd=scratch)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        data = Path(scratch, "data")
        # Naming watches with -u turns its default ones off. Its log is turned down, which saves it work.
        command = [environment / "bin/changedetection.io", "-C", "-d", data, "-h", "127.0.0.1", "-p", str(port)]
        command += ["-l", "ERROR", *(part for url in web.urls for part in ("-u", url))]
        variables = {
            "HOME": scratch,
            "DISABLE_VERSION_CHECK": "yes",
            "ALLOW_IANA_RESTRICTED_ADDRESSES": "true",
            "https_proxy": f"http://{web.hosts[0]}",  # refuses, and counts, any call home
        }
        web.served.clear()
        with subprocess.Popen(command, env=variables, cwd=scratch, stdout=subprocess.DEVNULL) as process:
            try:
                web.wait_for_a_round()
                stored = json.loads((data / "changedetection.json").read_text())
                headers = {"x-api-key": stored["settings"]["application"]["api_access_token"]}

                def watches(**query):
                    url = f"http://127.0.0.1:{port}/api/v1/watch"
                    return httpx2.get(url, params=query, headers=headers, trust_env=False, timeout=60).json()

                def confirm(started):
                    found = watches().values()
                    assert sum(watch["last_checked"] >= int(started.timestamp()) for watch in found) == SOURCES
                    assert not any(watch["last_error"] or watch["last_changed"] for watch in found)

                yield process.pid, lambda: watches(recheck_all=1), confirm
            finally:
                process.kill()


def one_round(web, product, case):
    """Checks per CPU-second."""
    pid, start, confirm = product
    web.case = case
    web.build += case == "noise"
    web.served.clear()
    started, before = timezone.now(), cpu_seconds(pid)
    start()
    web.wait_for_a_round()
    spent = cpu_seconds(pid) - before
    assert SOURCES <= len(web.served) <= SOURCES * 1.01, f"{len(web.served)} fetches were made."
    confirm(started)
    return len(web.served) / spent  # the peer sometimes checks a page twice


def measure(products, rounds):
    """Each product's rate in each round of each case. They take turns, since a machine's speed drifts."""
    results = {name: {case: [] for case in CASES} for name in products}
    for case in CASES:
        for web, product in products.values() if case != "same" else ():
            one_round(web, product, case)  # to warm up, and to learn the ETags
        for _ in range(rounds):
            for name, (web, product) in products.items():
                results[name][case].append(one_round(web, product, case))
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=25, help="how many hosts the sources are spread over")
    parser.add_argument("--rounds", type=int, default=5, help="rounds of each case; the median is reported")
    parser.add_argument("--rival", type=Path, help=f"a virtual environment that already holds {RIVAL}")
    parser.add_argument("--alone", action="store_true", help="measure Readygate only")
    options = parser.parse_args()

    ours, theirs = Web(options.hosts), Web(options.hosts)
    with ExitStack() as stack:
        products = {"Readygate": (ours, stack.enter_context(readygate(ours)))}
        if not options.alone:
            products[RIVAL] = theirs, stack.enter_context(changedetection(theirs, options.rival))
        results = measure(products, options.rounds)
    assert not theirs.strays, f"Requests for {theirs.strays} were refused."

    size = statistics.mean(len(template(number)) for number in range(SOURCES))
    print(f"{SOURCES} pages of {size / 1000:.0f} KB on {options.hosts} hosts. Checks per CPU-second, median (range):")
    for case, label in CASES.items():
        medians = {name: statistics.median(rates[case]) for name, rates in results.items()}
        spans = [
            f"{name} {medians[name]:.1f} ({min(r[case]):.1f} to {max(r[case]):.1f})" for name, r in results.items()
        ]
        ratio = "" if options.alone else f": {medians['Readygate'] / medians[RIVAL]:.1f}x"
        print(f"{label}: {', '.join(spans)}{ratio}")


if __name__ == "__main__":
    main()
