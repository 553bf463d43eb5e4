"""The commands, as whole processes, against a server in this one. `benchmarks.pages` prints them with the pages."""

import json
import os
import resource
import shutil
import statistics
import subprocess
import threading
import time
from functools import partial
from pathlib import Path

from benchmarks import company  # isort: skip

import waitress
from django.conf import settings
from django.utils import timezone

from boundary import files
from ledger import keys
from records.packs import export
from tests import building
from tests.running import READYGATE
from tests.vendor import MODEL, system_card

RUNS = 5
EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
# Its agent does nothing, so the time is the harness's own.
PLAN = f"""
models = ["idle"]
agent = "true"
attempts = 3
[[tasks]]
name = "fix-revenue"
repo = "{EXAMPLES}/bench/service"
commit = "HEAD"
seed = "{EXAMPLES}/bench/seeds/revenue.patch"
prompt = "The tests fail. Fix the cause."
pass = "python3 -m unittest tests/check_orders.py"
protected = ["tests/**"]
"""


def _write_inputs(folder, member):
    decision = company.named("In force").decision
    with files.open_stored(decision.record.sha256) as pdf:
        inputs = {
            "record.pdf": pdf.read(),
            "bundle.json": decision.seal.bundle_json.encode(),
            "pack.zip": b"".join(export.export_pack(member, export.of_decision(decision), timezone.now())),
            "key.pem": keys.public_keys_pem(),
            "tools.json": json.dumps(building.tools_file()).encode(),
            "many.json": json.dumps(company.MANY_TOOLS).encode(),
            "bench.toml": PLAN.encode(),
            "report.xml": building.junit("test_one").encode(),
            "before.html": system_card().encode(),
            "after.html": system_card(menu="Prices").encode(),
        }
    folder.mkdir(exist_ok=True)
    for name, content in inputs.items():
        (folder / name).write_bytes(content)


def cases(application, member, secret):
    """By name, a function that runs the command once."""
    folder = settings.DATA_DIR / "inputs"
    _write_inputs(folder, member)
    server = waitress.create_server(application, host="127.0.0.1", port=0)
    threading.Thread(target=server.run, daemon=True).start()
    env = os.environ | {"READYGATE_URL": f"http://127.0.0.1:{server.effective_port}", "READYGATE_TOKEN": secret}
    lines = {
        "--help": ["--help"],
        "gate": ["gate", "in-force", "--model", MODEL, "--tools", "tools.json"],
        "gate, many tools": ["gate", "many-tools", "--model", MODEL, "--tools", "many.json"],
        "attach": ["attach", "draft", "report.xml", "--model", MODEL, "--to", "closed_set"],
        "read": ["read", "many.json"],
        "diff": ["diff", "before.html", "after.html"],
        **{
            f"verify {name}": ["verify", name, "--key", "key.pem"] for name in ("record.pdf", "bundle.json", "pack.zip")
        },
        "drill": ["drill", EXAMPLES / "drill/drill.toml", "--out", "drill.json"],
        "bench --dry-run": ["bench", "bench.toml", "--out", "results", "--dry-run"],
        "bench, 3 attempts": ["bench", "bench.toml", "--out", "results"],
        "migrate, up to date": ["migrate"],
        "manage check": ["manage", "check"],
    }

    def run(line):
        shutil.rmtree(folder / "results", ignore_errors=True)  # or `bench` would resume
        subprocess.run([READYGATE, *line], cwd=folder, env=env, check=True, capture_output=True)

    return {f"readygate {name}": partial(run, line) for name, line in lines.items()}


def measure(run):
    """The median CPU, and the median and longest elapsed time, in ms. The queries are counted with the API's."""
    cpu, wall = [], []
    for _ in range(RUNS):
        began = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
        run()
        cpu.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - began[0])
        wall.append(time.perf_counter() - began[1])
    return statistics.median(cpu) * 1000, statistics.median(wall) * 1000, max(wall) * 1000, "-"
