"""`readygate push` and `readygate gate`, from an agent's repository, against a real server."""

import json
import sys
from datetime import timedelta
from pathlib import Path

import pytest
from django.utils import timezone

from assessments.models import Assessment
from teams.models import Scope
from teams.tokens import create_token
from tests import building
from tests.fieldkit.bench.workshop import Workshop
from tests.fieldkit.repository import agent as agents
from tests.vendor import MODEL

pytestmark = [pytest.mark.slow, pytest.mark.django_db(transaction=True)]

KEYS = {"id": MODEL, "prompts": ["prompts/*.md"], "tools": ["tools.json"]}
MCP_SERVER = Path(agents.__file__).with_name("mcp_server.py")


@pytest.fixture
def agent(cast, live_server, tmp_path):
    """A repository that holds the build which `building` signs, committed an hour ago."""
    agent = agents.Agent(tmp_path / "agent").configure(system="support-agent", **KEYS)
    for name, content in (building.PROMPTS | {"tools.json": building.tools_file()}).items():
        agent.write(name, content)
    agent.commit((timezone.now() - timedelta(hours=1)).isoformat())
    _, secret = create_token(cast.lead, "CI", [Scope.GATE, Scope.WRITE], 1, timezone.now())
    agent.env = {"READYGATE_URL": live_server.url, "READYGATE_TOKEN": secret}
    return agent


@pytest.fixture
def edited(cast, agent):
    """The repository, with a prompt edited since its decision, which has the routine term."""
    building.decide(cast, routine=True, prompts=building.PROMPTS)
    agent.write("prompts/worker.md", "You help with orders. Be brief.\n")
    return agent


def evaluate(agent, ran_at=None, **injection):
    ran_at = ran_at or timezone.now()
    return [
        agent.write("results/benchmark.json", building.benchmark_file(ran_at)),
        agent.write("results/injection.json", building.injection_file(ran_at, **injection)),
    ]


def push(agent, *arguments):
    done = agent.run("push", "--json", *arguments)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)["status"]


def test_the_signed_build_is_covered_and_may_ship(cast, agent):
    building.decide(cast, prompts=building.PROMPTS)
    assert (push(agent), agent.run("gate").returncode) == ((0, "covered"), 0)


def test_the_gate_says_so_where_the_decision_pins_no_prompts(cast, agent):
    building.decide(cast)
    done = agent.run("gate")
    assert (done.returncode, "not covered" in done.stdout) == (0, True)


@pytest.mark.parametrize("arguments", [[], ["support-agent", "--model", MODEL, "--tools", "tools.json"]])
def test_an_edited_prompt_shuts_the_gate(edited, arguments):
    done = edited.run("gate", *arguments)
    assert (done.returncode, "prompts/worker.md" in done.stdout) == (1, True)


def test_an_edited_prompt_needs_results(edited):
    assert push(edited) == (1, "needs_results")


def test_an_edited_prompt_ships_once_its_clean_runs_are_pushed(edited):
    assert (push(edited, *evaluate(edited)), edited.run("gate").returncode) == ((0, "admitted"), 0)


def test_a_preview_shows_the_edit_and_admits_nothing(edited):
    done = edited.run("push", "--preview", *evaluate(edited))
    assert (done.returncode, "+You help with orders. Be brief." in done.stdout) == (0, True)
    assert edited.run("gate").returncode == 1


def test_after_the_merge_a_push_finds_the_results_of_the_preview(edited):
    edited.run("push", "--preview", *evaluate(edited))
    edited.commit((timezone.now() + timedelta(minutes=1)).isoformat())
    assert push(edited) == (0, "admitted")


def test_a_failing_run_is_failing(edited):
    assert push(edited, *evaluate(edited, successes=150)) == (1, "failing")


def test_a_run_from_before_the_edit_is_refused(edited):
    benchmark, _ = evaluate(edited, timezone.now() - timedelta(minutes=5))
    assert "before" in edited.error("push", benchmark)


def test_a_run_of_no_listed_model_is_refused_unless_its_model_is_given(edited):
    edited.write("runs.csv", "task,passed\na,yes")
    assert "MODEL=FILE" in edited.error("push", "runs.csv")
    assert push(edited, f"{MODEL}=runs.csv") == (1, "needs_results")


def test_a_contain_ships_once_its_withheld_tool_is_excluded(cast, agent):
    building.decide(cast, "contain", prompts=building.PROMPTS)
    assert agent.run("gate").returncode == 1
    assert agent.configure(system="support-agent", exclude=["issue_refund"], **KEYS).run("gate").returncode == 0


def test_a_first_push_drafts_the_prompts_and_each_tool_with_its_server(agent):
    agent.write(".mcp.json", {"mcpServers": {"shop": {"command": sys.executable, "args": [str(MCP_SERVER), "find"]}}})
    done = agent.configure(system="support-agent", mcp=".mcp.json", **KEYS).run("push")
    assessment = Assessment.objects.get()
    assert (done.returncode, done.stdout.endswith(f"{assessment.get_absolute_url()}\n")) == (1, True)
    content = assessment.working.content
    assert (list(content.prompts), content.tool("find").definition.server) == (["prompts/worker.md"], "shop")


def test_the_kit_and_the_server_agree_on_the_fingerprint(agent):
    agent.configure(system="support-agent", exclude=["fetch_url"], **KEYS).write("prompts/é.md", "Café\r\n")
    assert json.loads(agent.run("push", "--json").stdout)["models"][0]["build"] == agent.fingerprint(MODEL)


def test_a_benchmark_is_taken_with_its_own_build_and_refused_with_another(agent):
    bench = Workshop(agent.folder).plan(models=[MODEL])
    bench.run()
    agent.write("prompts/worker.md", "Edited.")
    assert "is a run of build" in agent.error("push", f"out/{MODEL}.json")
    agent.write("prompts/worker.md", building.PROMPTS["prompts/worker.md"])
    assert push(agent, f"out/{MODEL}.json") == (1, "needs_signature")
