import json
from datetime import timedelta

import pytest
from django.utils import timezone

from assessments.models import GateAnswer, Revision
from assessments.services import gate_exceptions, validity
from tests import building
from tests.assessments.story import DEARER, publish
from tests.building import tools_file
from tests.calling import Caller
from tests.vendor import MODEL


@pytest.fixture
def ask(cast):
    caller = Caller(cast.lead, "gate")

    def ask(**fields):
        response = caller.send("gate", {"system": "support-agent", "model": MODEL} | fields)
        answer = response.json()
        assert response.status_code == (200 if answer["allowed"] else 409)
        assert GateAnswer.objects.get(pk=answer["id"]).reasons == answer["reasons"]
        return answer

    return ask


def as_mcp(file):
    return [{"inputSchema": tool.pop("input_schema"), **tool} for tool in file["tools"]]


def test_a_yes_is_logged_with_its_commit_and_token_whatever_the_tools_format(cast, ask):
    decision = building.decide(cast)
    for tools in (tools_file(), as_mcp(tools_file()), {"tools": as_mcp(tools_file())}, [], {"tools": []}):
        answer = ask(tools=tools, commit="9fceb02")
        assert (answer["allowed"], answer["stage"], answer["decision"]) == (True, "production", decision.pk)
    assert set(GateAnswer.objects.values_list("commit", "asked_by")) == {
        ("9fceb02", "Lead <lead@example.com> by the token “Pipeline”")
    }


def test_the_stage_is_production_unless_said(cast, ask):
    building.decide(cast, "trial")
    assert ask(tools=[])["reasons"] == ["The decision is Trial."]
    assert ask(tools=[], stage="trial")["allowed"]


def test_a_missing_or_unreadable_tool_list_is_a_logged_no(cast, ask):
    building.decide(cast)
    assert "No tool list" in ask()["reasons"][0]
    deep = json.loads('{"items":' * 300 + "{}" + "}" * 300)
    damaged = [
        [{"inputSchema": {}}],
        [{"name": "deep", "inputSchema": deep}],
        [{"name": "\0\ud800", "inputSchema": {}}],
    ]
    for tools in (None, "", "[]", 0, False, {}, [[]], ["search_orders"], {"format": "readygate-\ud800\0"}, *damaged):
        assert not ask(tools=tools)["allowed"], tools
    assert not ask(tools=building.drill_file(timezone.now()))["allowed"]


def test_several_files_merge_and_none_can_hide_another(cast, ask):
    building.decide(cast)
    first, second = tools_file(names=["search_orders", "fetch_url"]), tools_file(names=["fetch_url", "issue_refund"])
    altered = tools_file(amount={"type": "integer"})
    assert ask(tools=first, more_tools=[second])["allowed"]
    assert ask(tools=tools_file())["allowed"]
    assert GateAnswer.objects.values("tools_sha256").distinct().count() == 1
    for one, other in ((altered, second), (second, altered)):
        assert ask(tools=one, more_tools=[other])["reasons"][0].startswith(
            "Two different tools are named “issue_refund”"
        )
    assert "one page" in ask(tools=first, more_tools=[second | {"complete": False}])["reasons"][0]
    assert ask(tools=first, more_tools=[None])["reasons"][0].startswith("Tool file 2 cannot be read")


def test_the_same_question_gets_a_new_answer_as_the_world_moves(cast, ask):
    assessment, now = building.decide(cast).assessment, timezone.now()
    assert ask(tools=tools_file())["exception_until"] is None

    publish(cast, "pricing", DEARER, now)
    assert "pricing changed" in ask(tools=tools_file())["reasons"][0]

    request = gate_exceptions.request_exception(cast.lead, assessment.pk, "A fix for an outage.", 24, now)
    state = validity.load_standing(Revision.objects.get(pk=request.revision_id), now).gate
    gate_exceptions.sign_exception(cast.reviewer, assessment.pk, gate_exceptions.signing_etag(request, state), now)
    answer = ask(tools=tools_file())
    assert answer["allowed"]
    assert answer["exception_until"].startswith(f"{now + timedelta(1):%Y-%m-%dT%H:%M}")
