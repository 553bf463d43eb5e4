import logging

import pytest
from django.db import connection
from django.utils import timezone

from ledger.models import Entry
from tests.vendor import ALIAS, MODEL, Reply, Vendor, models
from tests.watches.forms import press
from watches.models import ApiKey, Source
from watches.polling import check
from watches.sources import add_address, add_for_model

KEY = "made-up-key-0123456789"


def post_key(client, source, form):
    seen = Source.objects.get(pk=source.pk).key_etag
    return client.post(f"/sources/{source.pk}/key/", form | {"seen": seen}, follow=True)


@pytest.fixture
def lead(cast, client_of):
    return client_of(cast.lead)


@pytest.fixture
def form(vendor):
    return {"kind": "snapshot", "model": MODEL, "url": vendor.url("/models.json"), "api_key": KEY}


@pytest.fixture
def keyed(lead, form):
    press(lead, lead.post("/sources/new/", form, follow=True), "add")
    return Source.objects.get()


def database():
    return "".join(connection.connection.iterdump()) if connection.vendor == "sqlite" else pytest.skip("Needs a dump")


def test_the_key_is_sent_and_is_nowhere_to_be_read_even_if_the_server_quotes_it(
    lead, form, vendor, recheck, settings, caplog
):
    caplog.set_level(logging.DEBUG)
    preview = lead.post("/sources/new/", form, follow=True)
    seen = [preview.text, database(), press(lead, preview, "add").text]
    source = Source.objects.get()
    for reply in (Reply(f"Wrong key: {KEY}", 401), lambda stream: stream.write(f"{KEY}\r\n\r\n".encode())):
        assert recheck(source, reply) == "unreadable"
        seen += [lead.get(source.get_absolute_url()).text, database(), lead.post("/sources/new/", form).text]
    seen += [path.read_text("latin-1") for path in (settings.DATA_DIR / "files").glob("*/*")]
    # The transport quotes a malformed answer at debug level, which no setting turns on.
    seen += [record.getMessage() for record in caplog.records if not record.name.startswith("httpcore")]
    assert {headers["Authorization"] for headers in vendor.heard} == {f"Bearer {KEY}"}
    assert "Wrong key: [API key]" in seen[3]
    assert not any(KEY in text for text in seen)


@pytest.mark.parametrize("style", ["bearer", "anthropic", "google"])
def test_no_style_of_key_follows_a_redirect_to_another_port(lead, form, vendor, settings, style):
    with Vendor() as other:
        settings.FETCH_ALLOW += [other.authority]
        vendor.serve("/models.json", Reply("", 307, {"Location": other.url("/models.json")}))
        lead.post("/sources/new/", form | {"key_style": style})
    assert [KEY in str(headers) for headers in vendor.heard + other.heard] == [True, False]


@pytest.mark.parametrize(("suffix", "key"), [(f"?key={KEY}", ""), (f"?a=1&API_KEY={KEY}", ""), (f"/{KEY}", KEY)])
def test_an_address_cannot_hold_a_key(lead, form, vendor, suffix, key):
    assert "cannot hold a key" in lead.post("/sources/new/", form | {"url": form["url"] + suffix, "api_key": key}).text
    assert vendor.requests == []


def test_a_key_that_no_header_can_carry_is_refused_without_being_quoted(lead, form):
    page = lead.post("/sources/new/", form | {"api_key": f"{KEY}\nX: é"}).text
    assert ("with no spaces" in page, KEY in page) == (True, False)


def test_a_key_serves_its_own_address_and_team_alone(cast, client_of, keyed, lead, form, vendor):
    vendor.heard.clear()
    lead.post("/sources/new/", form | {"url": vendor.url("/pricing.json"), "api_key": ""})
    client_of(cast.outsider).post("/sources/new/", form | {"api_key": ""})
    add_for_model(cast.lead, keyed, ALIAS, timezone.now())
    assert [bool(headers["Authorization"]) for headers in vendor.heard] == [False, False, True]


def test_a_key_moved_in_the_database_is_not_sent(cast, keyed, vendor):
    other = add_address(cast.lead, "other", "Card", vendor.url("/system-card.html"), "", timezone.now())
    Source.objects.update(key=keyed.key)
    vendor.requests.clear()
    verdicts = [check(other.pk, timezone.now())]
    ApiKey.objects.update(address=other.url)
    verdicts.append(check(other.pk, timezone.now()))
    ApiKey.objects.update(address=keyed.url, team=cast.outsider.team)
    verdicts.append(check(keyed.pk, timezone.now()))
    assert (verdicts, vendor.requests) == (["unreadable"] * 3, [])


def test_a_lost_encryption_key_is_an_outage_that_entering_the_key_again_ends(keyed, lead, recheck, settings):
    settings.ENCRYPTION_KEY = "another key, as long as the first one was"
    assert (recheck(keyed, models()), "Enter it again" in keyed.outage_reason) == ("unreadable", True)
    post_key(lead, keyed, {"api_key": KEY, "key_style": "bearer"})
    assert recheck(keyed, models()) == "same"


def test_a_rotated_key_is_tried_and_then_serves_every_source_that_shared_the_old(cast, keyed, lead, vendor, recheck):
    def give(key):
        return post_key(lead, keyed, {"api_key": key, "key_style": "bearer"}).text

    sibling = add_for_model(cast.lead, keyed, ALIAS, timezone.now())
    vendor.serve("/models.json", Reply("", 401), models())
    assert "It refused the API key." in give("a-mistyped-key")
    recheck(sibling, models())
    assert vendor.heard[-1]["Authorization"] == f"Bearer {KEY}"
    give("the-next-key")
    recheck(sibling, models())
    assert vendor.heard[-1]["Authorization"] == "Bearer the-next-key"


def test_a_forgotten_key_is_no_longer_sent_by_any_source(cast, keyed, lead, vendor, recheck):
    sibling = add_for_model(cast.lead, keyed, ALIAS, timezone.now())
    post_key(lead, keyed, {"forget": ""})
    recheck(sibling, models())
    assert vendor.heard[-1]["Authorization"] is None


def test_the_ledger_records_each_change_of_a_key(keyed, lead):
    post_key(lead, keyed, {"api_key": "the-next-key", "key_style": "bearer"})
    post_key(lead, keyed, {"forget": ""})
    logged = Entry.objects.filter(action__startswith="api_key").order_by("sequence").values_list("action", flat=True)
    assert list(logged) == ["api_key.given", "api_key.replaced", "api_key.forgotten"]


def test_only_the_teams_leads_and_admins_change_a_key(cast, client_of, keyed):
    for member, status in ((cast.outsider, 404), (cast.reviewer, 403)):
        assert client_of(member).post(f"/sources/{keyed.pk}/key/", {"forget": ""}).status_code == status
