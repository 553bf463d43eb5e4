"""From a clone to the demo's first page, and memory once idle: `python -m benchmarks.starting`.

Python's packages are downloaded afresh. System libraries that are already installed are not.
"""

import os
import socket
import subprocess
import tempfile
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

import psutil

PATIENCE, IDLE_AFTER = 600, 60  # seconds; by then the demo's records are made, and the renderer has gone


def main():
    with tempfile.TemporaryDirectory(prefix="readygate-start-") as scratch, socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
        free.close()
        env = os.environ | {"READYGATE_DATA": f"{scratch}/data", "UV_CACHE_DIR": f"{scratch}/cache"}
        began = time.perf_counter()
        subprocess.run(["git", "clone", "-q", Path(__file__).resolve().parent.parent, f"{scratch}/clone"], check=True)
        make = psutil.Popen(
            ["make", "demo", f"PORT={port}"], cwd=f"{scratch}/clone", env=env, stdout=subprocess.DEVNULL
        )
        try:
            while make.poll() is None and time.perf_counter() - began < PATIENCE:
                with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/"):
                    break
                time.sleep(0.1)
            else:
                raise SystemExit("The demo did not start.")
            print(f"Clone to first page: {time.perf_counter() - began:.0f} s, with one command")
            report_idle("the demo", make)
        finally:
            stop(make)
        env["READYGATE_DATA"] = f"{scratch}/real"
        serve = [f"{scratch}/clone/.venv/bin/readygate", "serve", "--port", "0"]
        server = psutil.Popen(serve, env=env, stdout=subprocess.DEVNULL)
        try:
            report_idle("a new server", server)
        finally:
            stop(server)


def report_idle(name, process):
    time.sleep(IDLE_AFTER)
    used = [one.memory_full_info() for one in [process, *process.children(recursive=True)] if one.name() != "make"]
    rss, pss = (sum(getattr(one, kind) for one in used) / 1e6 for kind in ("rss", "pss"))
    print(f"Idle memory of {name}, {len(used)} processes: {pss:.0f} MB (PSS); {rss:.0f} MB with shared pages in each")


def stop(process):
    process.terminate()
    process.wait(30)


if __name__ == "__main__":
    main()
