"""What a source's page says of an outage, and of a retired source."""

from django.urls import reverse
from django.utils import timezone

from tests.vendor import Reply
from watches import sources
from watches.tasks import check_soon


def test_a_reply_that_a_later_one_has_replaced_is_not_shown(cast, client_of, card, recheck):
    recheck(card, "Moved to the archive")
    recheck(card, "Moved to the library")
    page = client_of(cast.lead).get(card.get_absolute_url()).text
    assert "Moved to the archive" not in page
    assert "Accept as" not in page


def test_a_reply_that_a_later_one_has_replaced_cannot_be_accepted(cast, client_of, card, recheck):
    recheck(card, "Moved to the archive")
    seen = card.outage_sha256
    recheck(card, "Moved to the library")
    client_of(cast.lead).post(reverse("source-accept", args=[card.pk]), {"seen": seen})
    assert card.versions.count() == 1


def test_a_reply_that_repeats_is_still_shown(cast, client_of, card, recheck):
    recheck(card, "Moved to the archive")
    recheck(card, "Moved to the archive")
    assert "Moved to the archive" in client_of(cast.lead).get(card.get_absolute_url()).text


def test_check_now_shows_the_latest_reply(cast, client_of, card, recheck):
    recheck(card, "Moved to the archive")
    check_soon(card, timezone.now())
    recheck(card, "Moved to the library")
    assert "Moved to the library" in client_of(cast.lead).get(card.get_absolute_url()).text


def test_a_rate_limit_is_not_blamed_on_a_key(cast, client_of, card, recheck):
    recheck(card, Reply("Slow down", 429))
    page = client_of(cast.lead).get(card.get_absolute_url())
    assert "It is limiting requests." in page.text
    assert "key" not in card.outage_reason + page.context["objection"]


def test_a_retired_source_offers_no_check(cast, client_of, card):
    sources.retire(cast.lead, card, timezone.now())
    page = client_of(cast.lead).get(card.get_absolute_url()).text
    assert "Check now" not in page
    assert "Next check" not in page


def test_check_now_from_a_page_older_than_the_retirement_is_refused(cast, client_of, card):
    sources.retire(cast.lead, card, timezone.now())
    page = client_of(cast.lead).post(reverse("source-check", args=[card.pk]), follow=True).text
    assert "This source is retired, so nothing was done." in page


def test_waiting_for_a_check_ends_when_the_source_is_retired(cast, client_of, card):
    check_soon(card, timezone.now())
    sources.retire(cast.lead, card, timezone.now())
    client = client_of(cast.lead)
    assert client.get(reverse("source-progress", args=[card.pk]))["HX-Refresh"] == "true"
    assert "Checking…" not in client.get(f"{card.get_absolute_url()}?checked").text
