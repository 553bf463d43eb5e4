import subprocess
import sys

from readygate.celery import app
from tests.running import environment, eventually

# A real worker, given tasks that mark a file and then wait for as long as `hold` exists.
WORKER = """
import time
from pathlib import Path
from readygate.ops.serve.worker import app, main

def mark(name, held=False):
    Path(name).touch()
    while held and Path("hold").exists():
        time.sleep(0.02)

fetch, render, other = (app.task(name=f"{package}.mark")(mark) for package in ("watches", "records", "assessments"))
app.conf.beat_schedule = {"tick": {"task": other.name, "schedule": 0.1, "args": ["tick"]}}
for number in range(20):
    fetch.delay(f"fetch-{number}", True)
render.delay("render", True)
render.apply_async(["expired"], expires=2)
render.delay("next-render")
other.apply_async(["other"], countdown=2.1)
main()
"""


def test_slow_fetches_and_renders_hold_up_only_their_own_kind(tmp_path):
    (tmp_path / "hold").touch()
    command = [sys.executable, "-c", WORKER]
    with subprocess.Popen(command, cwd=tmp_path, env=environment(tmp_path / "data"), stdin=subprocess.PIPE) as worker:
        for name in ("fetch-0", "render", "tick", "other"):
            eventually((tmp_path / name).exists, name)
        assert not (tmp_path / "next-render").exists()
        (tmp_path / "hold").unlink()
        for name in ("fetch-19", "next-render"):
            eventually((tmp_path / name).exists, name)
        assert not (tmp_path / "expired").exists()
    assert worker.returncode == 0


RECONNECTING = """
from pathlib import Path
from django.db import connection
from readygate.ops.serve.worker import app, main

used = []

@app.task(name="records.query")
def query(then):
    connection.cursor().execute("SELECT 1")
    used.append(connection.connection)
    if then == "break" and connection.vendor == "postgresql":
        connection.connection.close()
    elif then == "break":
        connection.close()
    elif then == "report":
        Path("used").write_text(" ".join(str(used.index(one)) for one in used))

app.conf.beat_schedule = {}
for then in ("", "", "break", "", "report"):
    query.delay(then)
main()
"""


def test_tasks_share_a_connection_until_it_breaks(tmp_path):
    command, used = [sys.executable, "-c", RECONNECTING], tmp_path / "used"
    with subprocess.Popen(command, cwd=tmp_path, env=environment(tmp_path / "data"), stdin=subprocess.PIPE):
        assert eventually(lambda: used.exists() and used.read_text()) == "0 0 0 3 3"


def test_every_scheduled_task_exists_and_expires_before_its_next_turn():
    app.loader.import_default_modules()
    assert len(app.conf.beat_schedule) >= 3
    for entry in app.conf.beat_schedule.values():
        assert entry["task"] in app.tasks
        assert entry["options"]["expires"] <= entry["schedule"]
