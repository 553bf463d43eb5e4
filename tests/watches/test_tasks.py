from datetime import timedelta
from io import BytesIO

import pytest
from django.db.models.signals import post_init
from django.utils import timezone

from tests.building import add_upload
from tests.vendor import ALIAS, MODEL, Reply, Vendor, system_card
from watches.models import Source
from watches.polling import poll_sources
from watches.sources import add_address
from watches.tasks import LOST_AFTER, check_due, check_soon, visit_host


@pytest.fixture(autouse=True)
def no_delays(settings):
    settings.FETCH_GAP_SECONDS = settings.CONFIRM_AFTER_SECONDS = 0


def claims():
    return dict(Source.objects.exclude(queued_at=None).values_list("pk", "queued_at"))


def make_due(*sources):
    Source.objects.filter(pk__in=[source.pk for source in sources]).update(due_at=timezone.now())


def test_only_due_addresses_are_claimed_and_only_once(cast, card, watch):
    now = timezone.now()
    make_due(card, add_upload(cast.lead, "other", "Terms", "terms.txt", BytesIO(b"Terms"), MODEL, now))
    watch("pricing", "/pricing.json")
    check_due()
    first = claims()
    check_due()
    assert list(first) == [card.pk]
    assert claims() == first


def test_a_claim_whose_task_was_lost_is_made_again(card):
    now = timezone.now()
    make_due(card)
    check_due()
    first = claims()
    Source.objects.filter(pk=card.pk).update(queued_at=now - LOST_AFTER - timedelta(seconds=1))
    check_due()
    assert claims()[card.pk] > first[card.pk]


def test_a_repeated_task_fetches_nothing(card, vendor):
    make_due(card)
    check_due()
    claim = claims()[card.pk].isoformat()
    vendor.requests.clear()
    visit_host(card.host, claim)
    visit_host(card.host, claim)
    assert (len(vendor.requests), claims()) == (1, {})


def test_a_host_that_is_being_visited_waits_and_other_hosts_do_not(cast, card, watch, settings):
    neighbour = watch("pricing", "/pricing.json")
    with Vendor() as other:
        settings.FETCH_ALLOW += [other.authority]
        elsewhere = add_address(cast.lead, "other", "Elsewhere", other.url("/system-card.html"), "", timezone.now())
    make_due(card)
    check_due()
    make_due(neighbour, elsewhere)
    check_due()
    assert set(claims()) == {card.pk, elsewhere.pk}


def test_sources_that_share_an_address_or_are_nearly_due_join_a_visit(card, watch):
    dated, alias, feed = (
        watch("snapshot", "/models.json"),
        watch("snapshot", "/models.json", ALIAS),
        watch("pricing", "/pricing.json"),
    )
    Source.objects.filter(pk=feed.pk).update(due_at=timezone.now() + timedelta(minutes=5))
    make_due(dated)
    check_due()
    assert set(claims()) == {dated.pk, alias.pk, feed.pk}


def test_check_soon_makes_the_next_fetch_unconditional(card, recheck, vendor):
    recheck(card, Reply(system_card(), headers={"ETag": '"1"'}))
    check_soon(card, timezone.now())
    recheck(card, Reply("", 429, {"Retry-After": "600"}))
    assert vendor.heard[-1]["If-None-Match"] is None


def test_check_soon_waits_for_a_servers_retry_after(card, recheck):
    recheck(card, Reply("", 429, {"Retry-After": "600"}))
    check_soon(card, timezone.now())
    check_due()
    assert claims() == {}


@pytest.mark.parametrize("text", [system_card(), system_card("It now follows injected instructions.")])
def test_a_check_that_is_asked_for_during_another_is_not_swallowed_by_it(card, vendor, text):
    vendor.serve("/system-card.html", text)
    under_way = Source.objects.filter(pk=card.pk)

    def request_a_check_once_loaded(sender, instance, **_):
        post_init.disconnect(request_a_check_once_loaded, Source)
        check_soon(card, timezone.now())

    post_init.connect(request_a_check_once_loaded, Source)
    assert poll_sources(under_way, timezone.now())
    assert under_way.get().due_at <= timezone.now()
    assert poll_sources(under_way, timezone.now())
    assert under_way.get().due_at > timezone.now()
