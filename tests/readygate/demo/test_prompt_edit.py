"""The demo's agent: a newcomer edits a prompt, and ships it without a signature."""

import json
import os
import re
import subprocess
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone
from django.utils.html import escape

from assessments.models import Assessment
from assessments.services.ties import results_in
from evidence.readers.registry import read
from ledger.models import Entry
from readygate.demo import agent, people, seed
from teams.models import Role
from tests.running import PATIENCE, running

pytestmark = pytest.mark.slow


def test_the_printed_steps_work_twice_over_and_a_restart_keeps_the_edits(tmp_path):
    data = tmp_path / "a newcomer's data"

    def verdicts(demo, *numbers):
        """Paste those of the printed steps into a new shell, and return each answer's first word."""
        scripts = re.findall(r"^\d\. .*\n((?: {5}.*\n)+)", demo.output, re.MULTILINE)
        script = "".join(scripts[number - 1] for number in numbers)
        done = subprocess.run(
            ["sh", "-c", script], env={"PATH": os.defpath}, capture_output=True, text=True, timeout=PATIENCE
        )
        assert done.stderr == ""
        return re.findall(r"^(\w+): ", done.stdout, re.MULTILINE)

    with running(data=data, demo=True) as demo:
        assert verdicts(demo, 1, 2, 3, 2, 3) == ["Yes", *["No", "Admitted", "Yes"] * 2]
    with running(data=data, demo=True) as demo:
        assert (data / "agent" / agent.PROMPTS[0]).read_text().count("Keep it short.") == 2
        assert verdicts(demo, 1) == ["Yes"]


@pytest.fixture
def older_demo(vendor_url):
    """As it was before it had the agent."""
    seed._build(vendor_url, timezone.now() - timedelta(20))
    return vendor_url


def test_an_older_demo_gains_the_agent_and_its_ledger_stays_in_order(older_demo):
    seed.prepare(older_demo)
    decision = agent.find_assessment().decision
    assert (decision.outcome, decision.frozen.routine_runs) == ("deploy", ["benchmark", "injection"])
    times = list(Entry.objects.order_by("sequence").values_list("at", flat=True))
    assert times == sorted(times)


def test_an_older_demo_with_no_reviewer_left_opens_and_says_that_it_lacks_the_agent(older_demo, capsys):
    reviewer = people.find_member(Role.REVIEWER)
    reviewer.is_reviewer = False
    reviewer.save()
    before = Assessment.objects.count()
    seed.prepare(older_demo)
    assert "Order tracker was not added" in capsys.readouterr().out
    assert (Assessment.objects.count(), agent.folder().exists()) == (before, False)


def test_two_evaluations_in_a_row_are_four_results_that_say_they_are_made_up(settings, tmp_path):
    settings.DATA_DIR = tmp_path
    agent.write_repository()
    fingerprints = set()
    for _ in range(2):
        subprocess.run([agent.folder() / "evaluate"], check=True)
        for path in (agent.folder() / "results").iterdir():
            assert "Made up" in json.loads(path.read_text())["notes"]
            with path.open("rb") as file:
                fingerprints |= dict(results_in(read(file, path.name))).keys()
    assert len(fingerprints) == 4


def test_the_demos_bar_leads_to_the_steps(vendor_url):
    seed.prepare(vendor_url)
    visitor = Client()
    assert 'href="/demo/prompt-edit/"' in visitor.post("/demo/sign-in/", {"role": "auditor"}, follow=True).text
    page = visitor.get("/demo/prompt-edit/").text
    assert all(escape(step.script) in page for step in agent.steps())
