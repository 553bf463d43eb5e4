import json
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from assessments.models import Assessment
from fieldkit.builds import prompt_hash
from tests import building
from tests.assessments.pushing import A, B
from tests.building import benchmark_file, injection_file, tools_file
from tests.calling import Caller, error_of
from tests.vendor import MODEL


def hashes(texts):
    return {path: prompt_hash(text) for path, text in texts.items()}


def push(caller, prompts=B, files=(), model=None, **fields):
    build = {"id": MODEL, "tools": [{"list": tools_file()}], "prompts": prompts} | (model or {})
    parts = [{"system": "support-agent", "models": [build]} | fields, *files]
    first, *results = (
        SimpleUploadedFile("part.json", part if isinstance(part, bytes) else json.dumps(part).encode())
        for part in parts
    )
    return caller.client.post("/api/v1/push", {"push": first, "results": results})


def gate(caller, prompts, **fields):
    question = {"system": "support-agent", "model": MODEL, "tools": tools_file(), "prompts": hashes(prompts)}
    return caller.send("gate", question | fields).json()


def new_runs():
    return [benchmark_file(timezone.now()), injection_file(timezone.now())]


@pytest.fixture
def caller(cast):
    return Caller(cast.lead)


@pytest.fixture
def routine(cast):
    return building.decide(cast, prompts=A, routine=True).assessment


def test_a_push_admits_an_edit_and_the_gate_then_says_yes(caller, routine):
    assert not gate(caller, B)["allowed"]
    answer = push(
        caller, files=new_runs(), model={"changed_at": (timezone.now() - timedelta(hours=1)).isoformat()}
    ).json()
    assert (answer["status"], gate(caller, B)["allowed"]) == ("admitted", True)
    listed = caller.get(f"assessments/{routine.pk}/builds").json()["items"]
    assert [(build["build"], build["how"]) for build in listed] == [(answer["models"][0]["build"], "admitted")]


def test_a_push_names_the_runs_that_an_edit_lacks(caller, routine):
    assert push(caller).json()["models"][0]["needs"] == ["benchmark", "injection"]


def test_the_gate_says_when_prompts_are_not_covered(cast, caller):
    building.decide(cast)
    assert gate(caller, B)["notes"][0].startswith("Prompts are not covered")


def test_the_gate_leaves_out_the_excluded_tools(cast, caller):
    building.decide(cast, "contain", prompts=A)
    assert [gate(caller, A, exclude=names)["allowed"] for names in ([], ["issue_refund"])] == [False, True]


def test_a_described_build_has_the_fingerprint_of_the_signed_one(caller, routine):
    described = caller.send(
        "builds", {"tools": [{"list": tools_file(), "server": "shop"}], "prompts": hashes(A)}
    ).json()
    assert described["build"] == caller.get(f"assessments/{routine.pk}/build").json()["build"]
    assert {tool["server"] for tool in described["tools"]["tools"]} == {"shop"}


def test_a_gate_token_cannot_push(cast):
    assert error_of(push(Caller(cast.lead, "gate"))) == (403, "forbidden")


def test_a_push_reaches_only_the_tokens_team(cast, routine):
    assert push(Caller(cast.outsider), files=new_runs()).json()["status"] == "needs_signature"
    assert routine.system.results.filter(pushed=True).count() == 0


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"system": "Support Agent"}, "by its slug, such as support-agent"),
        ({"models": []}, "models: "),
        ({"prevew": True}, "prevew: "),
        ({"model": {"tools": [{"list": {"a": 1}}]}}, "no tool format"),
        ({"model": {"tools": [{"list": tools_file() | {"complete": False}}]}}, "only one page"),
        ({"prompts": {"a.md": "\0"}}, "is not text"),
        ({"prompts": {"a\n.md": "Help."}}, "printable characters"),
        ({"files": [b'{"format": "readygate-benchmark/1", "attempts": [']}, "part.json: The JSON breaks"),
        ({"result_models": [MODEL]}, "an entry for each result file"),
    ],
)
def test_a_bad_push_names_its_cause_and_starts_nothing(caller, fields, cause):
    response = push(caller, **fields)
    assert (response.status_code // 100, Assessment.objects.exists()) == (4, False)
    assert cause in response.json()["detail"]
