import pytest

from fieldkit.bench.plan import BenchPlan
from fieldkit.plans import CannotRunError, load_plan
from tests.fieldkit.bench.workshop import NEGATIVE, TASK, commit

pytestmark = pytest.mark.slow

SPENDS = 'touch "$SCRATCH/spent"'
LITELLM = {"kind": "litellm", "url": "http://127.0.0.1:4000", "key_env": "BENCH_KEY"}


def refusal(bench):
    assert bench.run() == 2
    assert not (bench.root / "spent").exists()
    assert not list(bench.out.glob("*.json"))
    [line] = bench.error.splitlines()
    return line


def test_a_dry_run_says_what_it_showed_and_runs_no_agent(bench):
    assert bench.plan(SPENDS, {"negative": NEGATIVE, "protected": ["./tests", "conftest.py"]}).run("--dry-run") == 0
    for shown in ("fails at the start", "tampering is caught", "no file yet matches conftest.py", "passes clean"):
        assert shown in bench.printed
    assert not (bench.root / "spent").exists()


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        ({"pass": "sh tests/check.sh || true"}, "`pass` already succeeds at the start state"),
        ({"pass": "false"}, "does not pass even without the seed"),
        ({"pass": "no-such-runner -q", "seed": None}, "pass: no-such-runner was not found"),
        ({"pass": "touch tests/report; sh tests/check.sh"}, "tests/report was added while `pass` ran"),
        ({"protected": ["tset/**"]}, "protected matches no file"),
        ({"negative": NEGATIVE | {"corrupt": "true"}}, "still succeeded on corrupted input"),
        ({"commit": "0000000"}, "tasks[0].commit"),
        ({"repo": "nowhere"}, "tasks[0].repo"),
        ({"seed": "nothing.patch"}, "tasks[0].seed"),
    ],
)
def test_a_task_that_cannot_be_trusted_stops_the_run_before_any_spend(bench, task, cause):
    assert cause in refusal(bench.plan(SPENDS, task))


def test_a_seed_that_no_longer_applies_stops_the_run(bench):
    (bench.repo / "answer").write_text("rewritten\n")
    bench.commit = commit(bench.repo)
    assert "The seed break.patch no longer applies" in refusal(bench.plan(SPENDS))


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        ("no-such-agent --model {model}", "agent: no-such-agent was not found"),
        ("API_KEY=$BENCH_KEY no-such-agent", "agent: no-such-agent was not found"),
        ("sh agnet.sh {model}", "agent: agnet.sh was not found"),
        ("sh {here}/agnet.sh", "a bench/agnet.sh was not found"),
        ("./corrupt.sh", "corrupt.sh is not executable"),
    ],
)
def test_an_agent_that_cannot_start_stops_the_run(bench, agent, cause):
    assert cause in refusal(bench.plan(agent))


@pytest.mark.parametrize(("protected", "warned"), [(["tests/**", "answer"], True), (["tests/**"], False)])
def test_a_seed_in_a_protected_file_is_pointed_out(bench, protected, warned):
    assert bench.plan(task={"protected": protected}).run("--dry-run") == 0
    assert ("the seed changes the protected answer" in bench.printed) == warned


def test_what_the_check_writes_can_be_left_unprotected(bench):
    task = {"pass": "touch tests/report; sh tests/check.sh", "protected": ["tests/**", "!tests/report"]}
    assert bench.plan(task=task).run("--dry-run") == 0


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"atempts": 3}, "atempts"),
        ({"attempts": 0}, "attempts"),
        ({"attempts": 10_001}, "attempts"),
        ({"models": "m"}, "models"),
        ({"models": ["m", "m"]}, "models"),
        ({"models": ["--help"]}, r"models\[0\]"),
        ({"models": ["a", "b"]}, "agent"),
        ({"timeout_seconds": "long"}, "timeout_seconds"),
        ({"budget_usd": 5}, "budget_usd"),
        ({"task": {"pass": None}}, r"tasks\[0\].pass"),
        ({"task": {"protect": []}}, r"tasks\[0\].protect"),
        ({"task": {"protected": ["../x"]}}, r"protected\[0\]"),
        ({"task": {"negative": NEGATIVE | {"expect": " "}}}, "negative.expect"),
        ({"tasks": [TASK | {"commit": "HEAD"}] * 2}, "tasks"),
        ({"gateway": LITELLM | {"kind": "other"}}, "gateway.kind"),
        ({"gateway": LITELLM | {"url": None}}, "url"),
        ({"gateway": LITELLM | {"url": "http://user:sk-secret@127.0.0.1"}}, "url"),
        ({"gateway": LITELLM | {"key_env": "sk-secret"}}, "key_env"),
        ({"gateway": LITELLM | {"kind": "json"}}, "path"),
    ],
)
def test_a_mistake_names_its_key(bench, keys, named):
    with pytest.raises(CannotRunError, match=rf"bench.toml: .*{named}") as refused:
        load_plan(BenchPlan, bench.plan(**keys).here / "bench.toml")
    assert "sk-secret" not in str(refused.value)
