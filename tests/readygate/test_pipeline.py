"""`readygate gate`, `readygate attach` and the manual's curl, against a real server and against impostors."""

import json
import re
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from evidence.pending_uploads import LARGE_BYTES
from readygate.demo.vendor import ALIAS, LARGE, MEDIUM, SMALL
from tests import building
from tests.running import READYGATE, environment, running
from tests.vendor import Reply, Vendor

pytestmark = pytest.mark.slow

TOKEN = "rg_" + "made-up-for-a-test"
YES = {"allowed": True, "reasons": [], "system": "agent", "model": "m", "stage": "production"}
MANUAL = Path(__file__).parents[2] / "docs" / "pipelines.md"


def run(*command, env, cwd):
    done = subprocess.run(command, env=environment(cwd, env), cwd=cwd, capture_output=True, text=True, timeout=120)
    assert "Traceback" not in done.stderr
    assert env["READYGATE_TOKEN"][-12:] not in done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def demo():
    with running(demo=True) as server:
        variables = dict(line.split("=", 1) for line in (server.data / "demo.env").read_text().splitlines())
        yield lambda *command, **env: run(*command, env=variables | env, cwd=server.data)


@pytest.fixture
def impostor():
    with Vendor() as server:
        yield server


@pytest.fixture
def ask(tmp_path):
    (tmp_path / "tools.json").write_text("[]", encoding="utf-8-sig")

    def ask(url, *options, program=(READYGATE,), **env):
        env = {"READYGATE_URL": url, "READYGATE_TOKEN": TOKEN} | env
        return run(*program, "gate", "agent", "--model", "m", "--tools", "tools.json", *options, env=env, cwd=tmp_path)

    return ask


def no_answer(done):
    [line] = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (2, "")
    return line


@pytest.mark.parametrize(
    ("system", "model", "stage", "status", "words"),
    [
        ("meeting-notes", ALIAS, "production", 0, "Yes: meeting-notes may run"),
        ("invoice-triage", SMALL, "trial", 0, "Yes"),
        ("invoice-triage", SMALL, "production", 1, "- The decision is Trial."),
        ("support-agent", MEDIUM, "production", 1, "- Withheld: issue_refund and fetch_url."),
        ("code-reviewer", LARGE, "production", 1, "The pricing changed"),
    ],
)
def test_the_demos_gate_says_yes_with_0_and_no_with_1(demo, system, model, stage, status, words):
    done = demo(READYGATE, "gate", system, "--model", model, "--tools", f"tools/{system}.json", "--stage", stage)
    assert (done.returncode, words in done.stdout) == (status, True)


def test_several_files_merge_and_the_commit_comes_from_the_ci(demo):
    files = ["--tools", "tools/meeting-notes.json", "--tools", "tools/docs-search.json"]
    done = demo(READYGATE, "gate", "meeting-notes", "--model", ALIAS, *files, "--json", GITHUB_SHA="9fceb02")
    answer = json.loads(done.stdout)
    assert (done.returncode, answer["commit"]) == (1, "9fceb02")
    assert answer["reasons"][0].startswith("Not in the signed inventory")


@pytest.mark.parametrize("models", [("unsigned", ALIAS), (ALIAS, "unsigned")])
def test_one_no_among_several_models_is_a_no(demo, models):
    options = [word for model in models for word in ("--model", model)]
    done = demo(READYGATE, "gate", "meeting-notes", *options, "--tools", "tools/meeting-notes.json")
    assert done.returncode == 1
    assert f"Yes: meeting-notes may run {ALIAS}" in done.stdout
    assert "No: meeting-notes may not run unsigned" in done.stdout


@pytest.mark.parametrize(
    ("first", "status"),
    [
        (Reply(YES), 0),
        (Reply(YES | {"allowed": False, "reasons": ["Revoked."]}, 409), 1),
        (Reply("Down", 503), 2),
    ],
)
def test_several_models_give_one_json_object_that_allows_only_if_all_do(impostor, ask, first, status):
    last = YES | {"model": "other"}
    url = impostor.serve("/api/v1/gate", first, Reply(last)).removesuffix("/api/v1/gate")
    done = ask(url, "--model", "other", "--json")
    printed = json.loads(done.stdout)
    assert (done.returncode, printed["allowed"], printed["answers"][-1]) == (status, status == 0, last)
    assert ("No answer for m." in done.stderr) is (status == 2)


def test_a_wrong_token_is_no_answer(demo):
    command = [READYGATE, "gate", "meeting-notes", "--model", ALIAS, "--tools", "tools/meeting-notes.json"]
    assert "HTTP 401" in no_answer(demo(*command, READYGATE_TOKEN=TOKEN))


def test_the_manuals_curl_is_a_whole_client(demo):
    [script] = re.findall(r"```sh\n(printf .*?)```", MANUAL.read_text(), re.DOTALL)
    for system, status in (("meeting-notes", 0), ("code-reviewer", 22)):
        done = demo("sh", "-c", script, SYSTEM=system, MODEL=ALIAS, TOOLS=f"tools/{system}.json")
        assert (done.returncode, json.loads(done.stdout)["allowed"]) == (status, status == 0)


@pytest.fixture
def large_report(tmp_path):
    path = tmp_path / 'rapport "été".xml'
    path.write_text(building.junit("test_one") + " " * LARGE_BYTES)
    return path


@pytest.fixture
def attach(demo):
    """Attaches to an assessment that has a draft, or is given one."""
    return lambda *options: demo(READYGATE, "attach", "infrastructure-agent", "--model", LARGE, "--revise", *options)


def test_attach_asks_for_revise_where_there_is_no_draft(demo, large_report):
    done = demo(READYGATE, "attach", "meeting-notes", "--model", ALIAS, "--to", "closed_set", large_report)
    assert (done.returncode, "--revise" in done.stderr) == (1, True)


def test_attach_waits_for_a_large_file_and_goes_on_past_a_refused_one(attach, large_report, tmp_path):
    empty = tmp_path / "empty.xml"
    empty.touch()
    done = attach("--to", "closed_set", empty, large_report)
    assert (done.returncode, "The file is empty" in done.stderr, "1 passed, 0 failed" in done.stdout) == (1, True, True)


def test_attach_refuses_a_file_of_another_kind_than_the_question_takes(attach, large_report):
    done = attach("--to", "drill", large_report)
    assert (done.returncode, f"{large_report.name} is not a drill result" in done.stderr) == (1, True)


def test_attach_with_replace_counts_the_tools_that_it_removed(attach):
    done = attach("--to", "tools", "--replace", "tools/docs-search.json")
    assert (done.returncode, bool(re.search(r"Removed \d+ tool", done.stdout))) == (0, True)


def test_attach_says_that_an_undated_run_still_needs_its_date(attach, tmp_path):
    undated = tmp_path / "runs.csv"
    undated.write_text(f"task,model,passed\na,{LARGE},yes")
    assert "must still say when it was run" in attach("--to", "benchmark", undated).stdout


def test_attach_names_the_one_scope_that_it_needs(impostor, tmp_path):
    refusal = Reply({"detail": "This needs a token with the read or write scope."}, 403)
    impostor.serve("/api/v1/assessments?system=agent&model=m", refusal)
    env = {"READYGATE_URL": impostor.url(""), "READYGATE_TOKEN": TOKEN}
    done = run(READYGATE, "attach", "agent", "--model", "m", "--to", "drill", MANUAL, env=env, cwd=tmp_path)
    assert no_answer(done).endswith("a token with the write scope.")


def test_no_tools_need_no_file(demo):
    assert demo(READYGATE, "gate", "meeting-notes", "--model", ALIAS, "--tools", "[]").stdout.startswith("Yes")


def test_an_exceptions_end_is_said_in_words(ask, impostor):
    impostor.serve("/api/v1/gate", YES | {"exception_until": "2026-10-02T08:30:12.345Z"})
    assert ask(impostor.url("")).stdout.endswith("until 2 Oct 2026, 08:30 UTC.\n")


def test_a_server_that_is_down_is_no_answer(ask):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert "Could not reach" in no_answer(ask(f"http://127.0.0.1:{deaf.getsockname()[1]}"))


def test_a_reply_that_drips_is_no_answer(ask, impostor):
    def drip(stream):
        for byte in b"HTTP/1.1 200 OK\r\n\r\n" + json.dumps(YES).encode():
            stream.write(bytes([byte]))
            time.sleep(0.1)

    impostor.serve("/api/v1/gate", Reply(drip))
    assert "within 1 s" in no_answer(ask(impostor.url(""), "--timeout", "1"))


def test_a_redirect_is_no_answer_and_is_not_followed(ask, impostor):
    elsewhere = impostor.serve("/elsewhere", YES)
    for status in (302, 307):
        impostor.serve("/api/v1/gate", Reply(YES, status, {"Location": elsewhere}))
        assert "redirects" in no_answer(ask(impostor.url("/")))
    assert {path for _, path, _ in impostor.requests} == {"/api/v1/gate"}


@pytest.mark.parametrize(
    "reply",
    [
        Reply("<h1>Sign in</h1>"),
        Reply({"allowed": True}),
        Reply(YES | {"allowed": 1}),
        Reply(YES | {"model": "another"}),
        Reply(YES | {"reasons": ["Withheld."]}),
        Reply(YES, 409),
        Reply(YES | {"allowed": False}, 409),
        Reply({"detail": f"\x1b[2J\n{TOKEN}"}, 500),
        Reply(lambda stream: stream.write(b"Not HTTP\r\n")),
    ],
)
def test_anything_but_a_well_formed_answer_to_this_question_is_no_answer(ask, impostor, reply):
    impostor.serve("/api/v1/gate", reply)
    assert no_answer(ask(impostor.url(""))).isprintable()


def test_a_mistake_on_this_side_is_named_and_nothing_is_sent(ask, impostor, tmp_path):
    url = impostor.url("")
    (tmp_path / "cut.json").write_text("[{")
    assert "READYGATE_URL" in no_answer(ask(TOKEN))
    assert "READYGATE_TOKEN" in no_answer(ask(url, READYGATE_TOKEN=f"Bearer\n{TOKEN}"))
    assert "No such file" in no_answer(ask(url, "--tools", "absent.json"))
    assert "cut.json is not JSON" in no_answer(ask(url, "--tools", "cut.json"))
    assert impostor.requests == []


def test_the_command_loads_neither_django_nor_pydantic(ask, impostor):
    impostor.serve("/api/v1/gate", YES)
    done = ask(impostor.url(""), program=[sys.executable, "-X", "importtime", "-m", "readygate"])
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, "fieldkit.client.gate" in imported) == (0, True)
    assert not imported & {"django", "pydantic", "celery"}
