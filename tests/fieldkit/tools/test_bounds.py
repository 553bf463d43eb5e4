import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from fieldkit.documents import BadFileError
from fieldkit.tools.definitions import Declared, Listing, define, inventory

AMOUNT = {"type": "integer", "minimum": 1, "maximum": 50_000}
NULL = {"type": "null"}


def closed(**properties):
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def rows(schema):
    return {argument.path: argument for argument in define("tool", "", schema).arguments}


def unbounded(schema):
    return {path: argument.type for path, argument in rows(schema).items() if argument.problem}


@pytest.mark.parametrize(
    ("schema", "bound"),
    [
        (AMOUNT, "1 to 50,000"),
        ({"type": "number", "exclusiveMinimum": 0, "maximum": 0.5}, "above 0 to 0.5"),
        ({"type": "string", "maxLength": 4000}, "up to 4,000 characters"),
        ({"type": "string", "format": "uuid"}, "UUID"),
        ({"type": "string", "pattern": "^[0-9]{1,10}$"}, "^[0-9]{1,10}$"),
        ({"enum": ["a", "b"]}, 'one of "a", "b"'),
        ({"const": 3}, "always 3"),
        ({"type": "BOOLEAN"}, "true or false"),
        ({"allOf": [{"type": "integer", "minimum": 1}, {"maximum": 9}, {"maximum": 5}]}, "1 to 5"),
        ({"type": "integer", "minimum": 1, "oneOf": [{"maximum": 2}, {"maximum": 3}]}, "1 to 2 or 1 to 3"),
    ],
)
def test_a_bound_is_put_in_words(schema, bound):
    [argument] = rows(closed(x=schema)).values()
    assert (argument.path, argument.bound, argument.problem, argument.optional) == ("x", bound, "", False)


@pytest.mark.parametrize(
    ("schema", "problem"),
    [
        ({"type": "integer", "minimum": 1, "description": "At most 5"}, "No maximum"),
        ({"type": "integer", "minimum": -(2**31), "maximum": 5}, "No minimum"),
        *[(AMOUNT | {"maximum": 2**bits - 1}, "No maximum") for bits in (31, 53, 63, 2000)],
        *[(AMOUNT | {"maximum": odd}, "No maximum") for odd in (float("inf"), float("nan"), 1.8e308, True, "5")],
        ({"type": "string", "maxLength": 2**31 - 1}, "No maximum length"),
        ({"type": "string", "format": "uri"}, "No maximum length"),
        ({"maxLength": 5}, "No type"),
        (True, "No type"),
        ({"anyOf": [AMOUNT, {"type": "integer", "minimum": 0}]}, "No maximum"),
    ],
)
def test_what_is_no_bound(schema, problem):
    assert rows(closed(x=schema))["x"].problem == problem


@pytest.mark.parametrize("pattern", ["^a$|^bc$", "^(a|b{2,3})?$", r"^\p{L}{1,9}$", r"^(?<id>\d{4})$", "(^a$)"])
def test_a_finite_anchored_pattern_bounds_a_string(pattern):
    assert unbounded(closed(x={"type": "string", "pattern": pattern})) == {}


@pytest.mark.parametrize(
    "pattern",
    ["^a+$", "^a{2,}$", "a{3}", "^a", "^a|b$", r"^a\$", "(?m)^a$", "(?m:^a$)", "^[^]*[a]$", "(^a)?$", "(", ""],
)
def test_other_patterns_do_not(pattern):
    assert unbounded(closed(x={"type": "string", "pattern": pattern})) == {"x": "string"}


def test_arguments_are_found_at_any_depth():
    line = {"type": "object", "properties": {"price": {"type": "number"}}}
    schema = closed(items={"type": "array", "items": {"$ref": "#/$defs/a~1line"}}) | {"$defs": {"a/line": line}}
    assert unbounded(schema) == {"items": "array", "items[].price": "number", "items[].*": "object"}


def test_an_object_is_closed_only_if_it_admits_no_unknown_keys():
    assert unbounded({"type": "object"}) == {"*": "object"}
    assert unbounded(closed() | {"patternProperties": {"^x": AMOUNT}}) == {"*": "object"}
    assert unbounded(closed(map={"type": "object", "additionalProperties": AMOUNT})) == {"map.*": "object"}
    assert unbounded({"allOf": [{"properties": {"x": AMOUNT}}], "unevaluatedProperties": False}) == {}
    assert rows(closed()) == {}


def test_a_tuple_is_bounded_only_if_nothing_may_follow():
    pair = {"type": "array", "prefixItems": [AMOUNT, {"type": "string"}]}
    assert unbounded(closed(x=pair)) == {"x": "array", "x[1]": "string", "x[]": "any"}
    assert (
        unbounded(closed(x=pair | {"items": False}))
        == unbounded(closed(x=pair | {"maxItems": 2}))
        == {"x[1]": "string"}
    )


@pytest.mark.parametrize("reference", ["#", "#/properties/x", "#/$defs/absent", "#anchor", "https://example.com/s", 7])
def test_a_reference_that_cannot_be_followed_admits_anything(reference):
    assert unbounded(closed(x={"$ref": reference})) == {"x": "any"}


def test_a_definition_used_twice_is_no_cycle():
    reference = {"$ref": "#/$defs/amount"}
    assert unbounded(closed(a=reference, b=reference) | {"$defs": {"amount": AMOUNT}}) == {}


def test_old_drafts_ignore_a_bound_beside_a_reference():
    schema = closed(x={"$ref": "#/$defs/text", "maxLength": 5}) | {"$defs": {"text": {"type": "string"}}}
    assert unbounded(schema) == {}
    assert unbounded(schema | {"$schema": "http://json-schema.org/draft-07/schema#"}) == {"x": "string"}


@pytest.mark.parametrize(
    ("schema", "path"),
    [
        (closed(x=AMOUNT) | {"required": []}, "x"),
        (closed(x=AMOUNT | {"type": ["integer", "null"]}), "x"),
        (closed(x=AMOUNT | {"nullable": True}), "x"),
        (closed(x={"anyOf": [AMOUNT, NULL]}), "x"),
        (closed(x={"enum": [5, None]}), "x"),
        (closed(x=closed(y=AMOUNT)) | {"required": []}, "x.y"),
        (closed(x={"anyOf": [closed(y=AMOUNT), NULL]}), "x.y"),
        (closed(x={"oneOf": [closed(y=AMOUNT), closed()]}), "x.y"),
    ],
)
def test_a_number_that_may_be_null_or_left_out_is_optional(schema, path):
    argument = rows(schema)[path]
    assert (argument.type, argument.problem, argument.optional) == ("number", "", True)


def test_a_path_of_several_types_takes_the_hardest_unbounded_one():
    assert unbounded(closed(x={"type": ["string", "number"]})) == {"x": "number"}
    assert unbounded(closed(x={"anyOf": [AMOUNT, {"type": "string"}]})) == {"x": "string"}
    assert unbounded(closed(x={"anyOf": [{"type": "number"}, {}]})) == {"x": "any"}


def test_a_name_cannot_pose_as_another_path():
    assert list(rows(closed(**{"a.b": AMOUNT, "a": closed(b=AMOUNT), "*": AMOUNT}))) == ['"a.b"', "a.b", '"*"']


def test_a_built_in_tool_admits_anything():
    assert unbounded(None) == {"*": "any"}
    assert define("shell", "", None).schema_text == ""


def test_key_order_does_not_change_the_fingerprint():
    assert define("t", "", AMOUNT).fingerprint == define("t", "", dict(reversed(AMOUNT.items()))).fingerprint


def test_references_that_fan_out_are_reported_and_a_file_of_them_is_refused():
    levels = {str(n): closed(a={"$ref": f"#/$defs/{n + 1}"}, b={"$ref": f"#/$defs/{n + 1}"}) for n in range(30)}
    schema = {"$ref": "#/$defs/0", "$defs": levels | {"30": AMOUNT}}
    assert rows(schema)["*"].problem == "The schema is too large to check"
    assert unbounded({"allOf": [{"anyOf": [{}, {}]} for _ in range(60)]}) == {"*": "any"}
    with pytest.raises(BadFileError, match="expand to more than"):
        inventory(Listing("MCP", [Declared(f"tool{n}", "", schema) for n in range(100)]))


def test_deep_nesting_is_reported_and_then_refused():
    schema = AMOUNT
    for depth in range(300):
        schema = closed(x=schema)
        if depth == 80:
            assert list(unbounded(schema).values()) == ["any"]
    with pytest.raises(BadFileError, match="nested more than"):
        rows(schema)


LEAVES = st.fixed_dictionaries(
    {"type": st.sampled_from(["integer", "string", "null", ["integer", "string"]])},
    optional={"minimum": st.just(0), "maximum": st.just(9), "maxLength": st.just(9), "enum": st.just([1, "a"])},
)
SCHEMAS = st.recursive(
    LEAVES,
    lambda inner: st.one_of(
        st.dictionaries(st.sampled_from(["anyOf", "oneOf", "allOf"]), st.lists(inner, min_size=1, max_size=2)),
        st.fixed_dictionaries({"type": st.just("array")}, optional={"items": inner, "maxItems": st.just(2)}),
        inner.map(lambda schema: closed(x=schema)),
    ),
    max_leaves=5,
)


@given(SCHEMAS)
def test_a_schema_that_admits_a_huge_value_is_never_called_bounded(schema):
    huge = [10**20, -(10**20), "x" * 100, [1] * 100, ["a"] * 100, {"unknown": 1}]
    values = [*huge, *([value] for value in huge), *({"x": value} for value in huge)]
    assert unbounded(closed(x=schema)) or not any(map(Draft202012Validator(schema).is_valid, values))


WORDS = "type properties items prefixItems anyOf allOf $ref enum const required pattern minimum maximum maxItems"
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.sampled_from(["#", "array", "number"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS.split()), inner, max_size=4),
    max_leaves=12,
)


@given(JUNK)
def test_every_row_of_any_schema_has_either_a_bound_or_a_problem(junk):
    assert all(bool(argument.bound) != bool(argument.problem) for argument in rows(closed(x=junk)).values())
