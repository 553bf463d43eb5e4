"""A source keeps and shows the retirement date of its latest read."""

import io
import json
from datetime import date
from importlib import import_module

import pytest
from django.apps import apps
from django.urls import reverse
from django.utils import timezone

from tests import building
from tests.vendor import MODEL, Reply, pricing
from tests.watches.clouds import BEDROCK_MODEL, bedrock_models, retirement_feed
from tests.watches.extract.test_feeds import snapshot
from tests.watches.forms import press
from watches import previews, sources
from watches.models import Source, Version

DAY = date(2031, 1, 14)
upgrade = import_module("watches.migrations.0004_read_stored_retirements").read_stored_retirements


def dated_prices(day="2031-01-14"):
    return {MODEL: pricing()[MODEL] | {"deprecation_date": day}}


@pytest.mark.parametrize(("day", "expected"), [("2031-03-01", date(2031, 3, 1)), (None, None)])
def test_a_price_feeds_date_is_moved_or_withdrawn_without_a_new_version(vendor, watch, recheck, day, expected):
    vendor.serve("/prices", dated_prices())
    source = watch("pricing", "/prices")
    assert source.retires_on == DAY
    assert recheck(source, dated_prices(day)) == "same"
    assert (source.retires_on, source.latest.number) == (expected, 1)


def test_an_outage_keeps_the_date_and_its_end_brings_the_new_one(vendor, watch, recheck):
    vendor.serve("/prices", dated_prices())
    source = watch("pricing", "/prices")
    assert (recheck(source, Reply("", 500)), source.retires_on) == ("unreadable", DAY)
    assert (recheck(source, dated_prices(None)), source.retires_on) == ("same", None)


def test_an_uploaded_price_feed_that_only_gains_a_date_keeps_it(cast):
    now = timezone.now()
    first, second = (io.BytesIO(json.dumps(feed).encode()) for feed in (pricing(), dated_prices()))
    preview = previews.of_upload(cast.lead, "pricing", "", "prices.json", first, MODEL, now)
    source = sources.add_previewed(cast.lead, preview, sources.scope_for("pricing", MODEL), now)
    assert sources.upload_version(cast.lead, source, "prices.json", second, now) is None
    assert Source.objects.get().retires_on == DAY


def test_a_sources_page_shows_an_announced_date_and_replacement(cast, client_of, watch, recheck):
    source = watch("snapshot", "/models.json")
    announced = {"id": MODEL, "shutdown_date": "2031-01-14", "replacement": "example-huge"}
    assert recheck(source, {"data": [announced]}) == "changed"
    page = client_of(cast.lead).get(source.get_absolute_url()).text
    assert f"<strong>14 Jan 2031</strong> as the retirement date of {MODEL}, and <code>example-huge</code>" in page
    assert "Retires on" in page


def test_one_feed_is_watched_for_the_maker_and_for_a_distributor(cast, client_of, vendor):
    lead = client_of(cast.lead)
    form = {"kind": "retirement", "model": MODEL, "url": vendor.serve("/feed", retirement_feed())}
    press(lead, lead.post(reverse("source-new"), form, follow=True), "add", retirement__distributor="")
    page = press(lead, lead.post(reverse("source-new"), form, follow=True), retirement__distributor="aws-bedrock")
    press(lead, page, "add")
    assert set(Source.objects.values_list("distributor", "retires_on", "replacement")) == {
        ("", DAY, "example-huge"),
        ("aws-bedrock", date(2031, 6, 30), "example-huge"),
    }


@pytest.mark.parametrize("path", ["pins/retirement/", "pins/retirement/new/"])
def test_there_is_no_page_to_pin_a_retirement_feed(cast, client_of, path):
    assessment = building.start(cast.lead, model=MODEL)
    assert client_of(cast.lead).get(f"{assessment.get_absolute_url()}{path}").status_code == 404


@pytest.fixture
def upgraded(vendor, watch):
    """A source that an earlier release stored with these facts and another hash, after the upgrade."""

    def make(kind, document, facts, model=MODEL):
        vendor.serve("/stored", document)
        source = watch(kind, "/stored", model)
        Source.objects.update(retires_on=None, replacement="")
        Version.objects.update(facts_json=json.dumps(facts), content_sha256="0" * 64)
        upgrade(apps, None)
        return Source.objects.get(pk=source.pk)

    return make


@pytest.mark.parametrize(
    ("kind", "document", "facts", "model"),
    [
        ("snapshot", {"data": [{"id": MODEL, "shutdown_date": "2031-01-14"}]}, {"listed": True}, MODEL),
        ("snapshot", bedrock_models(endOfLifeTime="2031-01-14T08:00:00Z"), {}, BEDROCK_MODEL),
        ("pricing", dated_prices(), {}, MODEL),
    ],
)
def test_an_upgrade_reads_a_stored_date_and_is_no_change(upgraded, recheck, kind, document, facts, model):
    source = upgraded(kind, document, facts, model)
    assert (source.retires_on, source.latest.facts.retires_on) == (DAY, DAY)
    assert (recheck(source, document), source.latest.number) == ("same", 1)


def test_an_upgrade_finds_that_a_stored_model_was_inactive(upgraded):
    source = upgraded("snapshot", {"data": [{"id": MODEL, "active": False}]}, {"listed": True})
    assert source.latest.facts.listed is False


def test_a_model_that_was_inactive_before_the_upgrade_can_come_back(upgraded, recheck):
    source = upgraded("snapshot", {"data": [{"id": MODEL, "active": False}]}, {"listed": True})
    active = {"data": [{"id": MODEL, "active": True}]}
    Version.objects.update(content_sha256=snapshot(active).sha256)  # the earlier release hashed both alike
    assert (recheck(source, active), source.latest.facts.listed) == ("changed", True)
