"""Model lists of many shapes: aliases, unknown fields, clocks, load states and delisting."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.vendor import ALIAS, MODEL
from tests.watches.clouds import foundry_deployment
from tests.watches.extract.test_feeds import snapshot
from watches.extract.extraction import SourceScope
from watches.extract.extractors import differs, extract

NEXT = "example-large-2026-12-01"
NOON = datetime(2026, 12, 1, 12, tzinfo=UTC)
TIME = int(NOON.timestamp())


def changed(before, after, model=MODEL):
    return differs(snapshot(after, model), snapshot(before, model))


def read_at(now, document):
    return extract(json.dumps(document).encode(), SourceScope("snapshot", MODEL), now)


def on_its_target(target):
    return [{"id": name, "aliases": [ALIAS] if name == target else []} for name in (MODEL, NEXT)]


ALIASES = {
    "in name": lambda target: [{"id": ALIAS, "name": target}, {"id": MODEL}, {"id": NEXT}],
    "in aliases": lambda target: [{"id": ALIAS, "name": ALIAS, "aliases": ["example-large", target]}],
    "only on its target": on_its_target,
    "on its target, with a row of its own": lambda target: [{"id": ALIAS}, *on_its_target(target)],
    "in a table": lambda target: {"models": [MODEL, NEXT], "aliases": {ALIAS: target}},
    "in a route": lambda target: {"data": [{"model_name": ALIAS, "litellm_params": {"model": target}}]},
}


@pytest.mark.parametrize("shape", ALIASES.values(), ids=ALIASES)
def test_an_alias_resolves_and_its_move_is_a_change(shape):
    assert snapshot(shape(MODEL), ALIAS).facts.resolves_to == MODEL
    assert changed(shape(MODEL), shape(NEXT), ALIAS)


def test_a_snapshot_that_an_alias_leaves_has_not_changed():
    assert not changed(on_its_target(MODEL), on_its_target(NEXT))


def test_a_model_that_gains_an_alias_has_not_changed():
    assert not changed([{"id": "large"}], [{"id": "large", "aliases": ["large-fast"]}], "large")


def test_a_dated_id_that_is_redirected_resolves_to_its_successor():
    assert snapshot([{"id": MODEL, "name": NEXT}, {"id": NEXT, "name": NEXT}]).facts.resolves_to == NEXT


def test_an_alias_with_two_dated_ids_is_unresolved_but_watched():
    both = [{"id": ALIAS, "aliases": [MODEL, NEXT]}]
    assert snapshot(both, ALIAS).facts.resolves_to is None
    assert changed(both, [{"id": ALIAS, "aliases": [MODEL, "example-large-2027-01-01"]}], ALIAS)


@pytest.mark.parametrize(("model", "counts"), [(ALIAS, True), (MODEL, False)])
def test_a_title_counts_only_for_an_alias_that_nothing_resolves(model, counts):
    assert changed([{"id": model, "name": "Large 2"}], [{"id": model, "name": "Large 3"}], model) is counts


LISTS = {
    "bare": lambda name, fields: [{"id": name} | fields],
    "by name": lambda name, fields: {"models": [{"name": name} | fields]},
    "by key": lambda name, fields: {"models": [{"key": name} | fields]},
    "by path": lambda name, fields: {"publisherModels": [{"name": f"publishers/example/models/{name}"} | fields]},
    "beside a UUID": lambda name, fields: {
        "result": [{"id": "0" * 8 + "-0000" * 3 + "-" + "0" * 12, "name": name} | fields]
    },
    "keyed": lambda name, fields: {"models": {name: fields}},
}


@pytest.mark.parametrize("shape", LISTS.values(), ids=LISTS)
def test_an_unknown_field_counts_and_known_noise_does_not(shape):
    pinned = shape(MODEL, {"quantization": "fp8", "description": "Good", "pricing": {"input": 1}})
    assert snapshot(pinned).facts.listed
    assert changed(pinned, shape(MODEL, {"quantization": "fp4"}))
    assert not changed(pinned, shape(MODEL, {"quantization": "fp8", "description": "Best", "pricing": {"input": 2}}))
    assert snapshot(shape("another", {})).facts.listed is False


def test_every_route_of_one_name_counts_in_any_order():
    first, second, third = ({"id": MODEL, "backend": name} for name in "abc")
    assert not changed([first, second], [second, first])
    assert changed([first, second], [third, second])


@pytest.mark.parametrize(
    "fields",
    [
        {"enabled": False},
        {"isActive": False},
        {"retired": True},
        {"state": "DISABLED"},
        {"status": {"value": "retired"}},
    ],
)
def test_a_model_that_is_switched_off_is_not_listed(fields):
    assert snapshot([{"id": MODEL} | fields]).facts.listed is False


@pytest.mark.parametrize(
    "empty",
    [[], {"models": []}, {"object": "list", "data": None}, {"data": [], "has_more": False}, {"modelSummaries": []}],
)
def test_a_well_formed_empty_list_delists(empty):
    assert snapshot(empty).facts.listed is False
    assert changed([{"id": MODEL}], empty)


@pytest.mark.parametrize(
    "said", [{"error": "Down"}, {"success": False}, {"code": 500, "msg": "Down"}, {"has_more": True}, {"total": 3}]
)
def test_an_empty_list_beside_an_error_or_more_pages_is_unreadable(said):
    assert snapshot({"data": []} | said).doubt


def rows(own, other, field="created"):
    return [{"id": MODEL, field: own}, {"id": "other", field: other}]


def test_the_same_time_in_every_row_is_a_clock():
    assert not changed(rows(TIME, TIME), rows(TIME + 3600, TIME + 3600))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (rows(TIME, TIME), rows(TIME + 3600, TIME)),
        (rows(TIME, TIME + 1), rows(TIME + 3600, TIME + 3601)),
        (rows("2026-09-03", "2026-09-03"), rows("2026-10-01", "2026-10-01")),
        (rows(TIME, TIME, "sunset_at"), rows(TIME + 60, TIME + 60, "sunset_at")),
        (rows(TIME, TIME, "size"), rows(TIME + 60, TIME + 60, "size")),
        (rows(TIME, TIME)[:1], rows(TIME + 3600, TIME)[:1]),
    ],
    ids=["its own", "a batch", "a day", "a sunset", "a size", "a lone row"],
)
def test_other_times_count(before, after):
    assert changed(before, after)


def test_a_shared_time_that_another_model_stops_sharing_is_no_change():
    assert not changed(rows(TIME, TIME), rows(TIME, TIME + 3600))


def test_a_fresh_time_is_a_clock_until_it_is_seen_to_stand_still():
    pinned, later = read_at(NOON, {"id": MODEL, "created": TIME}), {"id": MODEL, "created": TIME + 3600}
    fresh = read_at(NOON + timedelta(hours=1), later)
    assert not differs(fresh, pinned)
    assert differs(read_at(fresh.changes_at, later), pinned)


def served(state, weights="/models/a.gguf", port="0", **fields):
    return [{"id": MODEL, "status": {"value": state, "args": ["--port", port, "--model", weights]}} | fields]


def test_loading_a_model_is_no_change():
    assert not changed(served("unloaded"), served("loaded", port="4100", meta={"size": 5}))
    assert not changed(
        [{"id": MODEL, "state": "not-loaded"}], [{"id": MODEL, "state": "loaded", "loaded_context_length": 9}]
    )


def test_other_weights_behind_a_load_state_are_a_change():
    assert changed(served("unloaded"), served("loaded", "/models/b.gguf"))
    assert changed(served("loaded", meta={"size": 5}), served("loaded", meta={"size": 6}))


def test_an_azure_deployments_version_counts_and_its_capacity_does_not():
    assert changed(foundry_deployment(), foundry_deployment("2026-12-01"))
    assert not changed(foundry_deployment(), foundry_deployment(capacity=500))


KEYS = st.sampled_from(
    ["id", "name", "aliases", "status", "value", "args", "created", "meta", "data", "properties", "x"]
)
VALUES = st.recursive(
    st.sampled_from([None, True, False, 1.5, TIME, "", MODEL, ALIAS, "loaded", "a\nb: c"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.dictionaries(KEYS, VALUES, max_size=4), st.dictionaries(KEYS, VALUES, max_size=4))
def test_in_any_row_a_new_unknown_field_counts_and_the_order_of_rows_does_not(own, other):
    own, other = own | {"id": MODEL}, other | {"id": "other"}
    assert not changed([own, other], [other, own])
    assert changed([own, other], [own | {"weights": "b"}, other])


@pytest.mark.parametrize(
    ("model", "field", "before", "after", "counts"),
    [
        (MODEL, "description", "Good.", "Good. It will be shut down in March.", True),
        (MODEL, "display_name", "Large", "Large (deprecated)", True),
        ("example-large-2", "description", "Released June 17th, 2031.", "Released October 9th, 2031.", True),
        ("example-large-2", "description", "Released June 17th, 2031.", "Our release of June 17th, 2031.", False),
        (MODEL, "description", "Good. Deprecated.", "Best. Deprecated.", False),
        (ALIAS, "description", "Now example-large-2.", "Now example-large-3.", True),
        (ALIAS, "description", "Now example-large-2.", "This is example-large-2.", False),
        ("example-chat", "name", "Example V3.1", "Example V3.2", True),
        ("example-3.1", "name", "Example Chat", "Example Chat 3.1", False),
        (MODEL, "card", "https://a.test/?utm_source=a", "https://a.test/?utm_source=b", False),
    ],
)
def test_words_count_if_they_tell_of_an_end_or_of_what_an_undated_id_serves(model, field, before, after, counts):
    assert changed([{"id": model, field: before}], [{"id": model, field: after}], model) is counts


@pytest.mark.parametrize(
    "entry", [lambda name: [{"model": name, "date": "2027-03-01"}], lambda name: {name: "March"}, lambda name: [name]]
)
def test_what_a_list_says_of_the_model_beside_its_rows_counts(entry):
    listing = {"data": [{"id": MODEL}, {"id": NEXT}]}
    assert changed(listing, listing | {"deprecations": entry(MODEL)})
    assert not changed(listing, listing | {"deprecations": entry(NEXT), "featured": entry(MODEL)})


@pytest.mark.parametrize(
    "after",
    [
        {"data": [{"id": MODEL, "is_available": False}]},
        {"data": [{"id": MODEL, "spec": {"description": "Deprecated."}}]},
        {"data": [{"id": MODEL}], "warning": f"{MODEL} retires in March."},
    ],
)
def test_an_end_counts_wherever_the_list_tells_of_it(after):
    assert changed({"data": [{"id": MODEL}]}, after)


@pytest.mark.parametrize(
    "paging", [{"meta": {"next_cursor": "a"}}, {"pagination": {"has_more": True}}, {"result_info": {"total_count": 2}}]
)
def test_a_model_is_not_delisted_by_a_page_that_tells_of_more_under_a_key(paging):
    assert "more pages" in snapshot({"data": [{"id": NEXT}]} | paging).doubt


@pytest.mark.parametrize("row_id", ["mdl_8f3k2j", "cmxqzkwpa", "17", "3f2b8c1e-5d4a-4b6f-9a7e-0c1d2e3f4a5b"])
def test_a_row_with_an_opaque_id_is_found_by_its_name(row_id):
    row, other = {"id": row_id, "name": MODEL, "revision": 1}, {"id": "mdl_1", "name": NEXT}
    facts = snapshot([row, other]).facts
    assert (facts.listed, facts.resolves_to) == (True, None)
    assert changed([row, other], [row | {"revision": 2}, other])
    assert changed([row, other], [row | {"id": "mdl_2"}, other])
    assert not changed([row, other], [row])


@pytest.mark.parametrize("row_id", [NEXT, "other-latest"])
def test_another_models_row_does_not_list_the_model_by_its_name(row_id):
    assert not snapshot([{"id": row_id, "name": MODEL}]).facts.listed


@pytest.mark.parametrize(("id_key", "title_key"), [("model_id", "model_name"), ("modelId", "name")])
def test_a_row_is_found_by_its_model_id_beside_a_title(id_key, title_key):
    row, other = {id_key: MODEL, title_key: "Example Large", "revision": 1}, {id_key: NEXT, title_key: "Example Next"}
    facts = snapshot([row, other]).facts
    assert (facts.listed, facts.resolves_to) == (True, None)
    assert not snapshot([other]).facts.listed
    assert changed([row, other], [row | {"revision": 2}, other])
    assert not changed([row, other], [row])


def stamped(days, field="last_updated_at"):
    names = [MODEL, *(f"other-{number}" for number in range(len(days)))]
    return [{"id": name, field: f"2026-03-{day:02}"} for name, day in zip(names, days, strict=False)]


def test_an_edit_date_that_the_whole_list_shares_is_noise():
    assert not changed(stamped([1] * 5), stamped([9] * 5))
    assert not changed(stamped([1] * 5), stamped([1, 9, 1, 1, 1]))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (stamped([1] * 5), stamped([9, 1, 1, 1, 1])),
        (stamped([1, 9, 9, 9, 9]), stamped([9] * 5)),  # the last model of a roll-out
        (stamped([1] * 4), stamped([9] * 4)),
        (stamped([1] * 5, "created"), stamped([9] * 5, "created")),
        (stamped([1] * 5, "version_updated"), stamped([9] * 5, "version_updated")),
    ],
)
def test_a_date_that_may_be_the_models_own_counts(before, after):
    assert changed(before, after)


@pytest.mark.parametrize(
    ("value", "counts"), [*((empty, False) for empty in (None, False, "", [], {})), (0, True), ("fp8", True)]
)
def test_a_field_that_every_row_gains_counts_only_if_it_has_a_value(value, counts):
    rows = stamped([1] * 5)
    assert changed(rows, [row | {"quantized": value} for row in rows]) == counts


@pytest.mark.parametrize(
    ("field", "counts"), [("contextWindow", True), ("training_cutoff", True), ("input", False), ("output_cost", False)]
)
def test_what_describes_the_model_counts_even_among_its_prices(field, counts):
    assert changed(*([{"id": MODEL, "token_costs": {field: value}}] for value in (1, 2))) == counts


def test_an_object_of_rows_by_their_ids_is_a_list():
    own, other = ({name: {"id": name, "context": 1}} for name in (MODEL, NEXT))
    assert not changed(own, own | other)
    assert changed(own, {MODEL: {"id": MODEL, "context": 2}})
    assert snapshot(other).facts.listed is False


@pytest.mark.parametrize(
    ("listing", "main", "other"),
    [
        (
            lambda calls: {
                "models": [{"name": f"models/{MODEL}", "version": "1", "supportedGenerationMethods": calls}]
            },
            "generateContent",
            "countTokens",
        ),
        (
            lambda calls: {"modelSummaries": [{"modelId": MODEL, "inferenceTypesSupported": calls}]},
            "ON_DEMAND",
            "PROVISIONED",
        ),
    ],
)
def test_losing_the_way_that_an_agent_calls_the_model_is_a_change(listing, main, other):
    assert changed(listing([main, other]), listing([other]))
    assert not changed(listing([main]), listing([main, other]))
