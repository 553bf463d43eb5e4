"""Retirement feeds in the model-eol format."""

import json
from datetime import date

import pytest

from fieldkit.source_facts import SourceFacts
from tests.vendor import ALIAS, MODEL, models, system_card
from tests.watches.clouds import BEDROCK_MODEL, retirement_feed
from watches.extract.extraction import SourceScope
from watches.extract.extractors import differs, extract

MAKERS_DAY = date(2031, 1, 14)


def read(document, model=MODEL, distributor=""):
    text = document if isinstance(document, str) else json.dumps(document)
    return extract(text.encode(), SourceScope("retirement", model, distributor=distributor))


@pytest.mark.parametrize(
    "model", [MODEL, ALIAS, f"example/{MODEL}", BEDROCK_MODEL, f"us.{BEDROCK_MODEL}", "example-large@2026-09-03"]
)
def test_a_model_is_found_by_its_id_its_alias_or_a_distributors_spelling(model):
    assert read(retirement_feed(), model).facts == SourceFacts(retires_on=MAKERS_DAY, replacement="example-huge")


@pytest.mark.parametrize(
    ("distributor", "expected"), [("aws-bedrock", date(2031, 6, 30)), ("vertex-ai", None), ("unlisted", MAKERS_DAY)]
)
def test_only_a_distributor_with_no_entry_takes_the_makers_date(distributor, expected):
    assert read(retirement_feed(), distributor=distributor).facts.retires_on == expected


@pytest.mark.parametrize(("precision", "expected"), [("tentative", None), ("earliest", MAKERS_DAY)])
def test_a_tentative_date_is_shown_but_is_no_retirement(precision, expected):
    content = read(retirement_feed(date_precision=precision))
    assert content.facts.retires_on == expected
    assert f"shutdown: 2031-01-14\ndate_precision: {precision}" in content.text


def test_the_first_of_several_options_is_the_replacement():
    assert read(retirement_feed(replacement=None, replacement_options=["b", "a"])).facts.replacement == "b"


def test_a_model_can_be_watched_before_the_feed_has_it():
    content = read(retirement_feed(), "example-large")
    assert (content.facts, content.doubt) == (SourceFacts(), "")
    assert "example-large is not in the feed" in content.text


def test_a_feed_that_is_made_again_with_other_distributors_dates_is_no_change():
    later = retirement_feed(distributions=[], notes="New.") | {"generated": "2027-01-01T00:00:00Z"}
    assert not differs(read(later), read(retirement_feed()))


@pytest.mark.parametrize(
    ("document", "doubt"),
    [
        (models(), "this is not one"),
        (system_card(), "this is not one"),
        (retirement_feed() | {"spec": "model-eol/1.0"}, "model-eol/0.1"),
        (retirement_feed(shutdown="01/02/2031"), "models.0.shutdown: “01/02/2031” is not a date written as YYYY-MM-DD"),
        (retirement_feed(shutdown="2031-02-30"), "not valid at models.0.shutdown"),
        (retirement_feed(replacement="a\0b"), "not valid at models.0.replacement"),
        (retirement_feed() | {"models": [{"id": MODEL}] * 2}, "has 2 entries"),
        (retirement_feed(distributions=[{"via": "aws-bedrock"}] * 2), "has 2 entries"),
    ],
)
def test_another_document_or_a_broken_feed_is_unreadable_with_its_cause(document, doubt):
    assert doubt in read(document, distributor="aws-bedrock").doubt
