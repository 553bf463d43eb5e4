"""Model lists and price feeds, scoped to one model."""

import json
from decimal import Decimal

import pytest

from formats.content.extraction import differs, extract
from formats.content.facts import SourceFacts
from formats.content.reading import Scope, Unreadable
from tests.vendor import ALIAS, MODEL, models, pricing


def snapshot(document, model=MODEL):
    return extract(json.dumps(document).encode(), Scope("snapshot", model))


def prices(document, model=MODEL):
    return extract(json.dumps(document).encode(), Scope("pricing", model))


@pytest.mark.parametrize(
    ("document", "resolves_to"),
    [
        (models(), MODEL),
        ({"data": [{"id": ALIAS, "alias_target": MODEL}]}, MODEL),
        ([{"id": ALIAS, "canonical_slug": MODEL}], MODEL),
        ({"id": MODEL, "type": "model"}, MODEL),
        ({"id": ALIAS, "object": "model"}, None),
        ({"data": [{"id": ALIAS, "canonical_slug": ALIAS}]}, None),
    ],
)
def test_an_alias_resolves_only_where_the_document_names_another_id(document, resolves_to):
    assert snapshot(document, ALIAS).facts == SourceFacts(listed=True, resolves_to=resolves_to)


def test_a_moved_alias_is_a_change_for_the_alias_alone():
    assert differs(snapshot(models("example-next"), ALIAS), snapshot(models(), ALIAS))
    assert not differs(snapshot(models("example-next")), snapshot(models()))


@pytest.mark.parametrize("field", ["shutdown_date", "sha", "weightsRevision", "expiration_date"])
def test_a_models_identity_counts(field):
    assert differs(snapshot({"id": MODEL, field: "b"}), snapshot({"id": MODEL, field: "a"}))


def test_a_models_description_and_popularity_do_not():
    assert not differs(snapshot({"id": MODEL, "description": "New", "likes": 2, "sha": None}), snapshot({"id": MODEL}))


def test_leaving_a_complete_list_is_a_change():
    gone = snapshot(models(listed=["another"]))
    assert gone.facts.listed is False
    assert differs(gone, snapshot(models()))


@pytest.mark.parametrize("more", [{"has_more": True}, {"links": {"next": "/2"}}, {"total_count": 90}])
def test_missing_from_one_page_of_a_list_is_unreadable(more):
    with pytest.raises(Unreadable, match="more pages"):
        differs(snapshot(models(listed=["another"]) | more), snapshot(models()))


def test_both_price_feeds_give_dollars_per_million_tokens():
    openrouter = {"data": [{"id": MODEL, "pricing": {"prompt": "0.00001", "completion": "0.00005", "image": "0.1"}}]}
    assert prices(pricing()).facts.prices == prices(openrouter).facts.prices == {"input": 10, "output": 50}
    assert "image: 0.1" in prices(openrouter).text


def test_only_the_models_own_prices_count():
    assert not differs(prices(pricing(other=3)), prices(pricing()))
    assert differs(prices(pricing(output=60)), prices(pricing()))


def test_dust_zeros_and_other_fields_are_noise():
    noisy = {"input_cost_per_token": 0.0000001300000002, "output_cost_per_token": 0, "image_cost": None, "rpm": 5}
    assert prices({MODEL: noisy}).facts.prices == {"input": Decimal("0.13")}
    assert not differs(prices({MODEL: noisy}), prices({MODEL: {"input_cost_per_token": 1.3e-7}}))


def test_a_nested_tier_counts():
    def tiered(cost):
        return prices({MODEL: {"input_cost_per_token": 1e-6, "tiered_pricing": [{"input_cost_per_token": cost}]}})

    assert differs(tiered(2e-6), tiered(3e-6))


def test_a_model_missing_from_a_price_feed_is_unreadable():
    with pytest.raises(Unreadable, match=f"no model {MODEL}"):
        differs(prices({"another": {"input_cost_per_token": 1}}), prices(pricing()))


def test_any_other_rate_card_is_hashed_whole():
    assert prices({"gpu_hour": 2}).facts == SourceFacts()
    assert differs(prices({"gpu_hour": 3}), prices({"gpu_hour": 2}))
