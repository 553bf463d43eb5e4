"""The example workflows for GitHub Actions and GitLab."""

import re
import shlex
import shutil
import subprocess

import click
import pytest
import yaml

from fieldkit.cli import readygate
from tests.fieldkit.installing import CHECKOUT

WORKFLOWS = CHECKOUT / "examples/ci"
ACTIONLINT = shutil.which("actionlint") or shutil.which("actionlint", path=CHECKOUT / ".tools/actionlint/bin")


@pytest.mark.slow
@pytest.mark.skipif(not ACTIONLINT, reason="scripts/setup found no way to install actionlint.")
def test_the_github_workflow_passes_actionlint():
    done = subprocess.run([ACTIONLINT, WORKFLOWS / "github.yml"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_gitlab_deploys_only_after_the_gate():
    jobs = yaml.safe_load((WORKFLOWS / "gitlab.yml").read_text())
    assert (jobs["deploy"]["needs"], jobs["gate"]["script"][-1]) == (["gate"], "readygate gate")


@pytest.mark.parametrize("name", ["github.yml", "gitlab.yml"])
def test_a_workflow_gives_the_commands_only_arguments_that_they_take(name):
    lines = re.findall(r" readygate (\w[^|\n]*)", (WORKFLOWS / name).read_text())
    parsed = []
    for command, *arguments in map(shlex.split, lines):
        context = readygate.get_command(click.Context(readygate), command).make_context(command, arguments)
        parsed.append((command, context.params.get("preview"), context.params.get("results")))
    results = ("results/*.json",)
    assert parsed == [("push", True, results), ("push", False, ()), ("gate", None, None), ("push", False, results)]
