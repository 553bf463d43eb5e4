import subprocess
import sys

import pytest

from tests.running import READYGATE, environment


@pytest.fixture
def run(tmp_path):
    def run(*command):
        return subprocess.run(command, env=environment(tmp_path), capture_output=True, text=True, timeout=120)

    return run


def test_help_lists_the_commands_without_loading_django_or_celery(run):
    done = run(sys.executable, "-X", "importtime", "-m", "readygate", "--help")
    assert "serve" in done.stdout
    assert "manage" in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"django", "celery"}


@pytest.mark.parametrize("arguments", [["nope"], ["serve", "--port", "eighty"], ["serve", "--nope"]])
def test_a_mistake_gets_one_line(run, arguments):
    done = run(READYGATE, *arguments)
    [line] = done.stderr.splitlines()
    assert line.startswith("Error: ")
    assert done.returncode == 2


def test_manage_py_runs_django_commands_with_tasks_bound_to_our_app(run):
    code = "from celery import shared_task\n@shared_task(name='any')\ndef task(): pass\nprint(task.app.main)"
    assert run(sys.executable, "manage.py", "shell", "-v0", "-c", code).stdout == "readygate\n"


def test_manage_passes_on_a_commands_failure(run):
    assert run(READYGATE, "manage", "migrate", "--check").returncode == 1


def test_manage_py_test_points_to_pytest(run):
    done = run(sys.executable, "manage.py", "test")
    assert "pytest" in done.stderr
    assert done.returncode != 0
