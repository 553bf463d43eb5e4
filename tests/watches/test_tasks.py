from datetime import timedelta
from io import BytesIO

from django.utils import timezone

from tests.vendor import MODEL
from watches.models import Source
from watches.sources import add_upload
from watches.tasks import LOST_AFTER, check_due, check_source


def claims():
    return dict(Source.objects.exclude(queued_at=None).values_list("pk", "queued_at"))


def test_due_addresses_are_claimed_once_and_again_if_the_message_is_lost(cast, card, watch):
    now = timezone.now()
    add_upload(cast.lead, "other", "Terms", "terms.txt", BytesIO(b"Terms"), MODEL, now)
    Source.objects.update(due_at=now)
    watch("pricing", "/pricing.json")
    check_due()
    first = claims()
    check_due()
    assert list(first) == [card.pk]
    assert claims() == first

    Source.objects.filter(pk=card.pk).update(queued_at=now - LOST_AFTER - timedelta(seconds=1))
    check_due()
    assert claims()[card.pk] > first[card.pk]


def test_a_repeated_task_fetches_nothing(card, vendor):
    Source.objects.update(due_at=timezone.now())
    check_due()
    vendor.requests.clear()
    check_source(card.pk)
    check_source(card.pk)
    assert (len(vendor.requests), claims()) == (1, {})
