"""Bad requests get an error that names the cause, as JSON, and never a 500."""

from urllib.parse import quote

import pytest

from assessments.models import GateAnswer
from tests import building
from tests.calling import Caller, error_of

AWKWARD = ["\0", "\ud800", "x" * 20_000, " ", "１e٣", "NaN", 10**400, -1, 1e308, None, True, [], {"\ud800": "\0"}]


@pytest.fixture
def caller(cast):
    return Caller(cast.lead)


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        (b"", 422, "The body: Field required"),
        (b"[]", 422, "The body: Input should be an object"),
        (b'{"system": "a"}', 422, "model: Field required"),
        (b'{"system": "a", "model": "b", "more_tool": []}', 422, "more_tool: The format has no such field"),
        (b'{"system": "a", "model": "b", "stage": "prod"}', 422, "stage: Input should be 'production' or 'trial'"),
        (b'{"system": "a", "model": "b\\n"}', 422, "model: It holds a control character"),
        (b'{"system": ', 400, "line 1 column 12"),
        (b'{"system": "\xff"}', 400, "utf-8"),
        pytest.param(b"9" * 5000, 400, "digits", id="a huge number"),
        pytest.param(b"[" * 100_000, 400, "nested too deeply", id="deep"),
        pytest.param(b" " * (10 * 2**20 + 1), 413, "over 10 MB", id="large"),
    ],
)
def test_a_question_that_cannot_be_read_says_why(caller, body, status, words):
    response = caller.send("gate", body)
    assert response.status_code == status
    assert words in response.json()["detail"]
    assert not GateAnswer.objects.exists()


def test_tools_nested_to_any_depth_are_a_no_or_an_error(caller):
    for depth in range(700, 1010, 3):
        tools = '[{"name": "a", "inputSchema": ' + '{"not":' * depth + "{}" + "}" * depth + "}]"
        assert caller.send("gate", f'{{"system": "a", "model": "b", "tools": {tools}}}'.encode()).status_code in (
            400,
            409,
        )


def test_no_awkward_value_in_any_field_or_address_is_a_server_error(cast, caller):
    draft = building.start(cast.lead)
    source = building.pin(cast.lead, draft, "snapshot")
    answer = {"value": "1", "seen": "", "overwrite": True}
    bodies = {
        ("POST", "gate"): {"system": "a", "model": "b", "stage": "trial", "tools": [], "more_tools": [], "commit": ""},
        ("POST", "assessments"): {"system": "a", "model": "b", "description": ""},
        ("POST", f"sources/{source.pk}/snapshot"): {"model": "a", "usage": {}},
        **{
            ("PUT", f"assessments/{draft.pk}/answers/{question}"): answer
            for question in ("cost_limit", "approvers", "ways_in")
        },
    }
    for value in AWKWARD:
        for (method, path), body in bodies.items():
            for sent in (value, body | {str(value): 1}, *(body | {name: value} for name in body)):
                assert caller.send(path, sent, method).status_code < 500, (path, sent)
        text = quote(str(value), errors="surrogatepass")
        for path in ("decisions/{}", "decisions?offset={}", "assessments?model={}", "sources?kind={}", "{}"):
            assert caller.get(path.format(text)).status_code < 500, (path, text)


def test_the_wrong_content_type_is_no_obstacle_to_json_and_an_error_for_a_file(cast, caller):
    path = f"/api/v1/assessments/{building.start(cast.lead).pk}/evidence/closed_set"
    kinds = [
        "text/plain",
        "multipart/form-data",
        "multipart/form-data; boundary=x",
        "application/x-www-form-urlencoded",
    ]
    for kind in (*kinds, f"{kinds[-1]}; charset=utf-16"):
        assert caller.client.generic("POST", "/api/v1/gate", b'{"system":"a","model":"b"}', kind).status_code == 409
        assert error_of(caller.client.generic("POST", path, b"--x\r\n\xff", kind))[0] in (400, 422)


def test_an_unknown_address_or_method_is_json_too(caller):
    assert error_of(caller.send("decisions/1/sign")) == (404, "not_found")
    wrong = caller.get("gate")
    assert (*error_of(wrong), wrong["Allow"]) == (405, "wrong_method", "POST")
