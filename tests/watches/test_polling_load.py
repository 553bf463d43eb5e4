"""How much the watcher asks of a vendor's server."""

import time
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from django.utils.http import http_date

from tests.vendor import ALIAS, FINDING, MODEL, Reply, pricing, system_card
from watches import checker
from watches.models import Source
from watches.polling import Throttle, check, poll_sources
from watches.schedule import next_check
from watches.sources import add_address

REVISED = system_card(FINDING.replace("8.5%", "12%"))
LONG_AGO = "Thu, 01 Jan 2026 00:00:00 GMT"
HOUR = timedelta(hours=1)


def tagged(body, tag='"1"'):
    return Reply(body, headers={"ETag": tag})


def visit_all(**limits):
    return poll_sources(Source.objects.all(), timezone.now(), throttle=Throttle(**limits))


def test_a_304_counts_as_a_read(card, recheck, vendor):
    recheck(card, tagged(system_card()))
    read_at = card.read_at
    assert recheck(card, tagged(system_card())) == "same"
    assert (vendor.heard[-1]["If-None-Match"], card.read_at > read_at) == ('"1"', True)
    assert recheck(card, tagged(REVISED, '"2"')) == "changed"


def test_a_date_serves_where_there_is_no_etag_unless_it_is_this_second(card, recheck, vendor):
    def now_and_modified_now(stream):
        stream.write(
            f"HTTP/1.0 200 OK\r\nDate: {LONG_AGO}\r\nLast-Modified: {LONG_AGO}\r\n\r\n{system_card()}".encode()
        )

    recheck(card, Reply(system_card(), headers={"Last-Modified": LONG_AGO}))
    recheck(card, now_and_modified_now)
    recheck(card, system_card())
    assert [headers["If-Modified-Since"] for headers in vendor.heard[-2:]] == [LONG_AGO, None]


def test_a_server_that_answers_304_wrongly_hides_a_change_for_a_day_at_most(card, recheck):
    recheck(card, tagged(system_card()))
    assert recheck(card, tagged(REVISED)) == "same"
    assert check(card.pk, timezone.now() + 24 * HOUR) == "changed"


def test_a_304_from_a_new_redirect_target_is_not_believed(card, recheck, vendor):
    recheck(card, Reply("", 302, {"Location": vendor.serve("/first", tagged(system_card()))}))
    assert recheck(card, Reply("", 302, {"Location": vendor.serve("/second", tagged(REVISED))})) == "changed"


def test_an_unconfirmed_change_leaves_no_etag_behind(card, recheck):
    assert recheck(card, tagged(REVISED, '"2"'), tagged(system_card())) == "same"
    assert recheck(card, tagged(REVISED, '"2"')) == "changed"


def test_bytes_that_were_just_read_are_not_read_again(card, recheck, monkeypatch):
    recheck(card, system_card(menu="Sale"))
    monkeypatch.delattr(checker, "extract")
    assert recheck(card, system_card(menu="Sale")) == "same"


def test_a_readers_fault_is_an_outage_of_that_source_alone(card, watch, recheck, vendor, monkeypatch):
    feed = watch("pricing", "/pricing.json")
    recheck(feed, pricing())
    monkeypatch.delattr(checker, "extract")
    assert visit_all() == {card.pk: "unreadable", feed.pk: "same"}


def test_a_teams_sources_share_one_fetch_and_another_teams_do_not(cast, watch, vendor):
    ours = [watch("pricing", "/pricing.json", model) for model in (MODEL, ALIAS, "example-small-2026-05-01")]
    add_address(cast.outsider, "pricing", "Theirs", ours[0].url, MODEL, timezone.now())
    vendor.serve("/pricing.json", pricing(other=3))
    vendor.requests.clear()
    verdicts = visit_all()
    assert [verdicts[source.pk] for source in ours] == ["same", "same", "changed"]
    assert len(vendor.requests) == 3  # ours, theirs, and ours to confirm


def test_unchanged_sources_cost_no_more_queries_for_being_more(watch, vendor):
    def queries(paths):
        for path in paths:
            vendor.serve(path, system_card())
            watch("other", path)
        visit_all()
        with CaptureQueriesContext(connection) as captured:
            visit_all()
        return len(captured)

    assert queries(["/a"]) >= queries(["/b", "/c", "/d"])


def test_requests_are_spaced_and_changes_confirmed_after_one_pause(card, watch, vendor, monkeypatch):
    watch("pricing", "/pricing.json")
    vendor.serve("/pricing.json", pricing(output=60))
    vendor.serve("/system-card.html", REVISED)
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    assert set(visit_all(gap=1, before_confirming=5).values()) == {"changed"}
    assert list(filter(None, pauses)) == [1, 5, 1]


def test_a_visit_that_runs_out_of_time_leaves_the_rest_untouched(card, watch):
    watch("pricing", "/pricing.json")
    assert len(visit_all(max_seconds=0)) == 1


def test_checks_are_spread_out():
    now = timezone.now()
    assert len({next_check(now) for _ in range(5)}) == 5


def test_failures_back_off_to_four_hours_and_a_read_ends_that(card, recheck):
    hours = []
    for reply in [Reply("", 502)] * 4 + [system_card()]:
        recheck(card, reply)
        hours.append((card.due_at - card.checked_at) / HOUR)
    assert hours == pytest.approx([1, 2, 4, 4, 1], rel=0.11)


@pytest.mark.parametrize(("asked", "hours"), [("18000", 5), (5 * HOUR, 5), ("9999999999", 24), ("soon", 1), ("-1", 1)])
def test_retry_after_is_obeyed_within_reason(card, recheck, asked, hours):
    value = asked if isinstance(asked, str) else http_date((timezone.now() + asked).timestamp())
    recheck(card, Reply("", 429, {"Retry-After": value}))
    assert (card.due_at - card.checked_at) / HOUR == pytest.approx(hours, rel=0.11)


def test_retry_after_holds_back_the_teams_other_sources_on_that_host(cast, card, watch, vendor):
    feed = watch("pricing", "/pricing.json")
    theirs = add_address(cast.outsider, "pricing", "Theirs", feed.url, MODEL, timezone.now())
    Source.objects.filter(pk=card.pk).update(due_at=timezone.now())
    vendor.serve("/system-card.html", Reply("", 503, {"Retry-After": "18000"}))
    assert visit_all() == {card.pk: "unreadable", theirs.pk: "same"}
    feed.refresh_from_db()
    assert feed.due_at > timezone.now() + 4 * HOUR
