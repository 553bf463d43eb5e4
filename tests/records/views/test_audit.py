"""The form that exports an audit pack."""

from datetime import timedelta

from django.utils import timezone

from ledger.models import Entry


def test_no_pack_is_sealed_for_a_day_that_has_not_come(cast, client_of):
    today = timezone.now().date()
    page = client_of(cast.auditor).post("/audit/", {"first": today, "last": today + timedelta(1)})
    assert page.status_code == 400
    assert "That day has not come yet." in page.text
    assert f'value="{today + timedelta(1)}"' in page.text
    assert not Entry.objects.exists()
