import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldkit.guard import schemas
from tests.fieldkit.guard.rig import OneTool

NUMBER = {"type": "number"}
UUID = "0b0e8a52-3f0c-4c57-9d53-6d1f4a1f7a10"
DRAFT_7 = "http://json-schema.org/draft-07/schema#"
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["x", "url", "port", ""]), inner),
    max_leaves=6,
)


def holding(**properties):
    return {"type": "object", "properties": properties}


@pytest.mark.parametrize(
    ("schema", "allowed", "refused"),
    [
        ({"type": "integer", "minimum": 1, "maximum": 50}, [1, 50], [0, 51, 1.5, True, "5", None]),
        (NUMBER | {"maximum": 5}, [-1e15], [float("nan"), float("-inf"), -(10**400), -(2**53)]),
        (NUMBER | {"multipleOf": 0.01}, [19.99, 0.07], [0.001]),
        ({"anyOf": [NUMBER | {"maximum": 500}, {"type": "string"}]}, ["499.5", "n/a"], ["501", " 5e3", "NaN", 501]),
        ({"type": ["number", "string"], "maximum": 500}, ["12"], ["1_000"]),
        ({"enum": [1, "a"]}, [1, "a"], [True, "A"]),
        ({"pattern": r"^\d{1,3}$"}, ["123"], ["123\n", "١٢٣", "1234"]),
        ({"pattern": r"^[$]\$.$"}, ["$$a"], ["$$\r", "$$a\n"]),
        ({"pattern": r"^(?<word>\p{L}{1,3})(?!x)$"}, ["éß"], ["1"]),
        ({"pattern": "("}, [], ["("]),
        ({"format": "uuid"}, [UUID, UUID.upper()], [UUID + "-" * 99, UUID + "\n", UUID.replace("-", "")]),
        ({"format": "date"}, ["2024-02-29"], ["2023-02-29", "20240229"]),
        ({"format": "time"}, ["10:00:00Z"], ["25:00:00Z", "soon"]),
        ({"format": "date-time"}, ["2024-02-29t10:00:00.123456789+01:00"], [f"2024-02-29T10:00:00.{'0' * 99}Z"]),
        ({"format": "ipv4"}, ["192.0.2.1"], ["192.0.2.01", "192.0.2"]),
        ({"format": "ipv6"}, ["2001:db8::1"], ["2001:db8::1%" + "x" * 99]),
        ({"uniqueItems": True}, [[1, True, {"a": 1}, {"a": 2}]], [[{"a": [1]}, {"a": [1.0]}]]),
        ({"items": [NUMBER], "additionalItems": False}, [[1]], [["a"], [1, 2]]),
        ({"$schema": DRAFT_7, "prefixItems": [NUMBER], "items": False}, [[1]], [["a"], [1, 2]]),
        ({"$schema": DRAFT_7, "pattern": "^a$"}, ["a"], ["a\n"]),
        ({"patternProperties": {"^a$": NUMBER}, "additionalProperties": False}, [{"a": 1}], [{"a": ""}, {"a\n": 1}]),
        ({"$ref": "#"}, [{"x": {}}], [{"x": 1}]),
        ({"$ref": "#/properties/x"}, [], [1]),
        ({}, [[[1]]], ["\ud800", {1: 2}, b"x", (1,)]),
    ],
)
def test_the_schema_is_enforced(schema, allowed, refused):
    tool = OneTool(holding(x=schema))

    assert [value for value in allowed + refused if tool.allows({"x": value})] == allowed


def test_a_schema_elsewhere_is_not_fetched(monkeypatch):
    looked_up = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address: looked_up.append(address) or [])

    result = OneTool(holding(x={"$ref": "https://schemas.example/x.json"})).call({"x": 1})

    assert (result.text, looked_up) == ("Refused: The tool's schema refers to another that is not in the record.", [])


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"pattern": "^(a|a)+$"}, "a" * 60 + "!"),
        ({"patternProperties": {"^(a|a)+$": {}}, "additionalProperties": False}, {"a" * 60 + "!": 1}),
        ({"allOf": [{"items": {"$ref": "#/properties/x"}}] * 9}, [[[[[[[[[[[[1]]]]]]]]]]]]),
    ],
)
def test_a_check_that_blows_up_is_cut_short(schema, value, monkeypatch):
    monkeypatch.setattr(schemas, "CHECK_SECONDS", 0.05)

    assert OneTool(holding(x=schema)).call({"x": value}).text == "Refused: The arguments take too long to check."


@pytest.mark.parametrize("schema", [{"maximum": "5"}, {"patternProperties": {"a": {}}, "unevaluatedProperties": False}])
def test_a_tool_whose_schema_cannot_be_enforced_is_hidden(schema):
    tool = OneTool(holding(x=schema))

    assert tool.dispatcher.tools == []
    assert tool.logged("hidden")[0]["reason"].startswith("Its schema")


@pytest.mark.parametrize(
    ("schema", "bounds", "allowed", "refused"),
    [
        (NUMBER, {"x": {"minimum": "0.1", "maximum": "0.3"}}, [0.1, 0.3], [0.09, 0.31]),
        (NUMBER | {"maximum": 5}, {"x": {"minimum": 0, "maximum": 9}}, [5], [-1, 6]),
        ({"type": ["number", "string", "boolean"]}, {"x": {"maximum": 5}}, ["5"], ["6", "all", "nan", True]),
        ({"type": ["string", "array"]}, {"x": {"size": 2}}, ["éé", [1, 2]], ["abc", [1, 2, 3]]),
        (holding(a=NUMBER), {"x.*": {"closed": True}}, [{"a": 1}], [{"A": 1}, {"*": 1}]),
        (holding(**{'a."b': NUMBER}), {r'x."a.\"b"': {"maximum": 5}}, [{'a."b': 5}], [{'a."b': 6}]),
        ({"type": "array", "items": holding(a=NUMBER)}, {"x[].a": {"maximum": 5}}, [[{}]], [[{"a": 5}, {"a": 6}]]),
        (
            {"type": "array", "prefixItems": [NUMBER], "items": NUMBER},
            {"x[0]": {"maximum": 9}, "x[]": {"maximum": 5}},
            [[9, 5]],
            [[10], [9, 6]],
        ),
        (holding(a={"type": ["number", "null"]}), {"x.a": {"required": True}}, [{"a": 0}], [{}, {"a": None}]),
        (NUMBER, {"gone": {"required": True}}, [1], []),
    ],
)
def test_typed_bounds_are_enforced_at_any_depth(schema, bounds, allowed, refused):
    tool = OneTool(holding(x=schema), bounds=bounds)

    assert [value for value in allowed + refused if tool.allows({"x": value})] == allowed


def test_an_amount_of_money_may_not_be_null_or_left_out_unless_that_was_waived():
    schema = holding(refund=holding(amount={"type": ["number", "null"]}), note={"type": "string"})
    waiver = {"id": "bounded:act", "requirement": 4, "status": "waived", "basis": "", "reason": ""}
    calls = [{"refund": {"amount": 1}}, {"refund": {"amount": None}}, {"refund": {}}, {}]

    strict = OneTool(schema, effects=["moves_money"])
    waived = OneTool(schema, effects=["moves_money"], decision={"checks": [waiver]})

    assert [strict.allows(call) for call in calls] == [True, False, False, False]
    assert all(waived.allows(call) for call in calls)


def test_the_cap_counts_the_bytes_of_the_arguments():
    tool = OneTool(decision={"call_size_cap": len('{"x":"éé"}'.encode())})

    assert (tool.allows({"x": "éé"}), tool.allows({"x": "ééa"})) == (True, False)


def test_size_and_nesting_have_limits_without_a_cap():
    looped = {}
    looped["x"] = looped

    assert "nested more than 64" in OneTool().call(looped).text
    assert "the most allowed is 4,194,304" in OneTool().call({"x": "a" * 2**22}).text


@given(JSON)
def test_any_arguments_either_run_as_they_are_or_are_refused(arguments):
    tool = OneTool(holding(x=NUMBER), bounds={"x": {"maximum": 5}}, hosts=["docs.example.com"])

    if tool.allows(arguments):
        assert arguments.get("x", 0) <= 5
    assert len(tool.logged()) == 1
