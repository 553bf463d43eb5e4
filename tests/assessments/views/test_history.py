"""An assessment's history page."""

from datetime import timedelta

from django.utils import timezone

from tests import building


def test_the_history_says_when_a_new_run_cleared_the_bill(cast, client_of):
    draft, now = building.start(cast.lead), timezone.now()
    building.attach(cast.lead, draft, "benchmark", building.benchmark_file(now - timedelta(1), spend_source="client"))
    building.answer(cast.lead, draft, "billed_total", "4.62")
    building.attach(cast.lead, draft, "benchmark", building.benchmark_file(now))
    assert "Cleared “What was billed" in client_of(cast.lead).get(f"{draft.get_absolute_url()}history/").text
