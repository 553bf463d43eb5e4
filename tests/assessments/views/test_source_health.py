"""How a pinned source is said to stand."""

import pytest
from django.utils import timezone

from tests import building
from tests.assessments.views.pages import requirement, text
from tests.vendor import Reply
from watches import polling


@pytest.fixture
def failing(cast, vendor):
    """An assessment in force whose system card has just answered 404."""
    building.decide(cast, vendor=vendor)
    vendor.serve("/system-card.html", Reply("Gone", 404))
    polling.check(cast.team.sources.get(kind="system-card").pk, timezone.now())
    return cast.team.assessments.get()


def test_a_failing_source_is_not_called_unchanged_on_the_decision(lead, failing):
    page = text(lead.get(failing.get_absolute_url()))
    assert (page.count("Unchanged"), page.count("Unreadable")) == (2, 1)
    assert "The server answered 404" in page


def test_the_table_of_pins_says_that_a_source_is_failing(lead, failing):
    assert "It has been unreadable since" in text(requirement(lead, failing, 1))
