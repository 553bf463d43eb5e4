"""Running the `readygate` command at one fixed moment, so that the released data never expires."""

import subprocess
import sys
from datetime import UTC, datetime
from importlib.metadata import entry_points
from pathlib import Path

import time_machine

from tests.running import environment

MOMENT = datetime(2026, 12, 15, 12, tzinfo=UTC)


def readygate(*arguments, data):
    """Run the command to its end, and return what it printed. Tasks that it queues go nowhere."""
    env = environment(data, {"READYGATE_BROKER_URL": "memory://localhost"})
    command = [sys.executable, "-m", "tests.upgrade.clock", *arguments]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=600, cwd=Path(__file__).parents[2])
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


if __name__ == "__main__":
    with time_machine.travel(MOMENT, tick=False):
        entry_points(group="console_scripts")["readygate"].load()()
