"""The rule that lets a gated tool's small calls run without approval."""

import pytest
from django.urls import reverse

from assessments.services.tools import part_etag
from tests import building
from tests.assessments.clerk import tool
from tests.assessments.views.pages import text

REFUND = "issue_refund"
RULE = {"argument": "amount_cents", "maximum": "2,000", "count": "50", "total": "100,000"}
WORDS = (
    "May run without approval while amount_cents is from 0 to 2,000, "
    "for up to 50 calls and a total of 100,000 each UTC day."
)


@pytest.fixture
def built(cast):
    return building.build(cast.lead)


@pytest.fixture
def save(lead, built):
    def post(name=REFUND, **changes):
        posted = {"tool": name, "part": "small", "seen": part_etag(tool(built, name), "small")} | RULE | changes
        return lead.post(reverse("tool-edit", args=[built.pk]), posted, headers={"Accept": "application/json"})

    return post


def test_a_signed_rule_is_shown_in_words(cast, lead, built, save):
    save()
    revision = building.sign(cast.reviewer, building.submit(cast.lead, built))
    assert revision.frozen.content.tool(REFUND).small_calls_in_words == WORDS
    assert WORDS in text(lead.get(reverse("requirement", args=[built.pk, 5])))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"count": ""}, "both caps"),
        ({"total": ""}, "both caps"),
        ({"maximum": "0"}, "above 0"),
        ({"maximum": "-5"}, "above 0"),
        ({"count": "0"}, "above 0"),
        ({"total": "NaN"}, "Enter a number"),
        ({"total": "1,999"}, "less than one small call"),
        ({"argument": "order_id"}, "order_id is not a number"),
        ({"name": "search_orders"}, "not gated"),
    ],
)
def test_a_rule_that_makes_no_sense_is_refused(built, save, changes, cause):
    assert cause in save(**changes).json()["status"]
    assert not any(tool.small_calls for tool in building.working_content(built).tools)


def test_emptying_the_numbers_removes_the_rule(built, save):
    save()
    save(maximum="", count="", total="")
    assert tool(built, REFUND).small_calls is None


def test_the_rule_goes_when_the_tool_is_no_longer_gated(cast, built, save):
    save()
    building.edit_tool(cast.lead, built, REFUND, "class", access="forbidden")
    assert tool(built, REFUND).small_calls is None


def test_the_rule_goes_when_the_arguments_change(cast, built, save):
    save()
    building.import_tools(cast.lead, built, building.tools_file({"type": "string"}))
    assert tool(built, REFUND).small_calls is None


@pytest.mark.parametrize(
    ("changes", "approvals", "status"),
    [({}, 80, "pass"), ({"total": "20,000"}, 120, "fail"), ({"count": "500", "total": "9,000,000"}, 10, "pass")],
)
def test_only_calls_beyond_both_caps_count_as_approvals(cast, built, save, changes, approvals, status):
    building.edit_tool(cast.lead, built, REFUND, "calls", calls_per_day=120)  # and 10 to fetch_url
    save(**changes)
    load = building.verdict(built).result("approval_load")
    assert (load.reason.partition(" a day")[0], load.status) == (f"{approvals} approvals", status)
