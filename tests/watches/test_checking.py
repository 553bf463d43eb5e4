from datetime import timedelta

import pytest
from django.utils import timezone

from formats.content import html
from ledger.models import Entry
from teams.models import Member
from tests.vendor import FINDING, Reply, models, system_card
from watches import versions
from watches.checking import check
from watches.signals import version_recorded

REVISED = system_card(FINDING.replace("8.5%", "12%"))
CHALLENGE = "<html><h1>Just a moment...</h1><p>Ray {}</p></html>"


def actions():
    return list(Entry.objects.order_by("sequence").values_list("action", flat=True))


def stored(settings):
    return set((settings.DATA_DIR / "files").glob("*/*"))


def test_noise_counts_as_a_read_and_stores_nothing(card, recheck, settings):
    files, read_at = stored(settings), card.read_at
    assert recheck(card, system_card(menu="Sale")) == "same"
    assert card.read_at > read_at
    assert card.due_at == card.read_at + timedelta(hours=1)
    assert (card.current.number, stored(settings), actions()) == (1, files, ["source.added"])


def test_a_change_is_recorded_once_and_announced_on_commit(card, recheck, django_capture_on_commit_callbacks):
    heard = []

    def hear(source_id, **kwargs):
        heard.append(source_id)

    version_recorded.connect(hear)
    with django_capture_on_commit_callbacks() as callbacks:
        assert [recheck(card, REVISED), recheck(card, REVISED)] == ["changed", "same"]
    assert heard == []
    for callback in callbacks:
        callback()
    assert (heard, card.current.number, actions()) == ([card.pk], 2, ["source.added", "source.fetched"])


def test_a_page_that_reverts_on_the_second_fetch_has_not_changed(card, recheck):
    assert recheck(card, REVISED, system_card()) == "same"


def test_a_page_that_never_says_the_same_twice_is_unreadable(card, recheck):
    assert recheck(card, REVISED, system_card(FINDING + " More.")) == "unreadable"
    assert "different each time" in card.outage_reason


def test_the_return_to_an_earlier_text_is_recorded(card, recheck):
    assert [recheck(card, REVISED), recheck(card, system_card())] == ["changed", "changed"]
    assert card.current.number == 3


def test_a_delisted_model_is_a_change(watch, recheck):
    source = watch("snapshot", "/models.json")
    assert recheck(source, models(listed=["another"])) == "changed"
    assert source.current.facts.listed is False


@pytest.mark.parametrize("reply", [Reply(REVISED, 502), Reply(""), Reply(CHALLENGE), Reply("", 304), Reply("", 404)])
def test_errors_and_challenges_are_neither_a_change_nor_a_read(card, recheck, reply):
    read_at = card.read_at
    assert recheck(card, reply) == "unreadable"
    assert (card.current.number, card.read_at) == (1, read_at)


def test_a_change_behind_a_failed_read_is_still_found(card, recheck):
    assert recheck(card, Reply(CHALLENGE, headers={"ETag": '"2"'})) == "unreadable"
    assert recheck(card, Reply(REVISED, headers={"ETag": '"2"'})) == "changed"
    assert card.outage_since is None


def test_the_owner_is_told_once_per_outage(cast, card, recheck):
    for reply in (Reply("", 404), Reply("", 404), Reply("", 502), system_card(), Reply("", 404)):
        recheck(card, reply)
    assert ["404 Not Found" in notice.text for notice in cast.lead.notices.all()] == [True, True]
    assert actions() == ["source.added", "source.unreadable", "source.readable", "source.unreadable"]


def test_others_are_told_when_the_owner_has_left(cast, card, recheck):
    Member.objects.filter(pk=cast.lead.pk).update(is_active=False)
    recheck(card, "")
    assert (cast.admin.notices.count(), cast.auditor.notices.count(), cast.outsider.notices.count()) == (1, 0, 0)


def test_a_long_outage_keeps_one_copy(card, recheck, settings):
    recheck(card, CHALLENGE.format(1))
    files = stored(settings)
    recheck(card, CHALLENGE.format(2))
    assert stored(settings) == files


def test_a_release_that_extracts_differently_makes_no_version(card, recheck, monkeypatch, request):
    monkeypatch.setitem(html.MARKS, "h1", ("Title: ", "\n"))
    versions.stored_content.cache_clear()
    request.addfinalizer(versions.stored_content.cache_clear)
    assert versions.stored_content(card.current.raw_sha256, card.scope).sha256 != card.current.content_sha256
    assert recheck(card, system_card(menu="Sale")) == "same"
    assert recheck(card, REVISED) == "changed"


def test_a_slow_check_that_another_overtook_is_dropped(card, recheck, monkeypatch):
    def overtaken_fetch(url):
        monkeypatch.undo()
        recheck(card, REVISED)
        return b""

    monkeypatch.setattr("watches.checking.fetch", overtaken_fetch)
    assert check(card.pk, timezone.now()) is None
    card.refresh_from_db()
    assert (card.current.number, card.outage_since) == (2, None)
