"""Pages give times in the reader's zone, and name it."""

import re
from datetime import UTC, datetime

import pytest
import time_machine
from django.utils import timezone

from assessments.dates import local_times
from tests import building
from tests.assessments import gating, story
from tests.assessments.views.pages import count_queries, words

NOON = datetime(2027, 3, 1, 12, tzinfo=UTC)


@pytest.fixture
def refused(cast, vendor):
    """An assessment that re-opened at noon in UTC, and whose gate was then asked."""
    with time_machine.travel(NOON, tick=False):
        building.decide(cast, vendor=vendor)
        story.change(cast, "pricing", story.DEARER, NOON, vendor)
        gating.ask(cast, NOON)
        yield cast.team.assessments.get()


@pytest.mark.parametrize("path", ["{}", "{}gate/", "{}history/", "/audit/gate/", "/ledger/"])
def test_a_cause_is_given_in_the_same_zone_as_the_times_beside_it(cast, client_of, refused, path):
    client = client_of(cast.auditor)
    client.cookies["zone"] = "Asia/Kolkata"
    page = words(client.get(path.format(refused.get_absolute_url())))
    assert "at 17:30 IST" in page
    assert "12:00" not in page
    assert page.count("17:30") == page.count("17:30 IST")


@pytest.mark.parametrize("path", ["{}gate/", "/audit/gate/"])
def test_a_gate_answer_names_the_revision_that_gave_it(cast, client_of, refused, path):
    page = client_of(cast.auditor).get(path.format(refused.get_absolute_url()))
    assert f'href="{refused.decision.get_absolute_url()}">Revision 1</a>' in page.text


def test_more_answers_make_no_more_queries(cast, client_of, refused):
    client = client_of(cast.auditor)
    before = count_queries(client, "/audit/gate/")
    gating.ask(cast, NOON)
    assert count_queries(client, "/audit/gate/") == before


def test_a_typed_time_that_does_not_exist_is_left_as_it_is():
    with timezone.override("Asia/Kolkata"):
        assert local_times("By 31 Feb 2027 at 12:00 UTC") == "By 31 Feb 2027 at 12:00 UTC"


def test_no_page_formats_a_time_without_its_zone(settings):
    folder = settings.ASSETS / "templates"
    pages = [path for path in folder.rglob("*.html") if path.parent != folder / "records/pdf"]
    assert [path.name for path in pages if re.search(r"H:i(?!(:s)? T)", path.read_text())] == []
