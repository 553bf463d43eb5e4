from datetime import timedelta

import pytest

from tests.building import PROVEN, drill_file
from tests.checklists.agent import NOW, YESTERDAY, Agent, attachment, counts
from tests.vendor import ALIAS, MODEL


@pytest.mark.parametrize(
    ("model", "resolves_to", "said_fixed", "found"),
    [
        (MODEL, None, None, ("pass", "measured")),
        ("example-20260903", None, None, ("pass", "measured")),
        ("example@sha256:" + "ab" * 32, None, None, ("pass", "measured")),
        ("example-large", None, None, ("missing", "")),
        ("example-large", None, "yes", ("pass", "attested")),
        ("example-large", None, "no", ("fail", "attested")),
        (ALIAS, None, "yes", ("fail", "measured")),
        ("example-2026-09-03-latest", None, None, ("fail", "measured")),
        (ALIAS, MODEL, None, ("pass", "measured")),
        (ALIAS, "vendor/example-latest", "yes", ("fail", "measured")),
        (ALIAS, "example-large", None, ("missing", "")),
        (ALIAS, "example-large", "yes", ("pass", "attested")),
    ],
)
def test_the_model_is_an_exact_snapshot(model, resolves_to, said_fixed, found):
    result = Agent(model).facts("snapshot", resolves_to=resolves_to).answer(fixed_id=said_fixed).result("snapshot")
    assert (result.status, result.basis) == found


@pytest.mark.parametrize("kind", ["snapshot", "pricing", "system-card"])
def test_each_source_must_be_pinned_and_readable(kind):
    agent = Agent()
    assert agent.verdict(unread={kind: YESTERDAY}).ceiling == "wait"
    del agent.content.pins[kind]
    assert agent.verdict().ceiling == "wait"


def test_a_delisted_model_is_a_gap():
    assert Agent().facts("snapshot", listed=False).status("pin_snapshot") == "fail"


def test_the_prices_of_a_snapshot_that_the_alias_has_left_do_not_count():
    agent = Agent(ALIAS).facts("snapshot", resolves_to=MODEL)
    agent.content.pins["pricing"].model = MODEL
    assert agent.status("pin_pricing") == "pass"
    assert agent.facts("snapshot", resolves_to="example-large-2026-10-01").status("pin_pricing") == "fail"


def test_an_uploaded_source_is_shown_as_not_watched():
    agent = Agent()
    agent.content.pins["pricing"].url = ""
    assert "not watched" in agent.result("pin_pricing").reason


@pytest.mark.parametrize("question", sorted(Agent().content.answers.keys() - {"access"}))  # a run shows access
def test_silence_denies(question):
    assert Agent().answer(**{question: None}).verdict().ceiling != "deploy"


@pytest.mark.parametrize("question", PROVEN)
def test_a_yes_needs_its_proof_and_proof_does_not_outweigh_a_no(question):
    assert Agent().without(question).status(question) == "missing"
    assert Agent().answer(**{question: "no"}).status(question) == "fail"


@pytest.mark.parametrize("report", [counts(9, 1), counts(0)], ids=["failing", "empty"])
def test_one_bad_report_outweighs_other_proof(report):
    assert Agent().add("closed_set", tests=counts(5)).add("closed_set", tests=report).status("closed_set") == "fail"


def test_picked_cases_are_all_named_and_attested():
    cases = [f"test_{letter}" for letter in "abcdefgh"]
    result = Agent().replace("closed_set", tests=counts(9), cases=cases).result("closed_set")
    assert (result.status, result.basis) == ("pass", "attested")
    assert all(case in result.reason for case in cases)


def test_a_link_is_marked_as_not_captured():
    assert "not captured" in Agent().replace("closed_set", url="https://ci.example/1").result("closed_set").reason


def test_every_tool_must_be_confirmed_even_a_forbidden_one():
    assert Agent().tool("fetch_url", access="forbidden", confirmed=False).verdict().ceiling == "wait"


def test_one_page_of_a_tool_list_needs_the_leads_word_for_the_rest():
    agent = Agent().replace("tools", complete=False)
    assert agent.status("inventory") == "fail"
    result = agent.answer(all_pages="yes").result("inventory")
    assert (result.status, result.basis) == ("pass", "attested")


def test_the_fallback_cannot_be_the_model_itself():
    assert Agent().answer(fallback=MODEL.upper()).status("fallback") == "fail"


@pytest.mark.parametrize(
    ("drill", "status"),
    [
        ({"ran_at": NOW - timedelta(90)}, "pass"),
        ({"ran_at": NOW - timedelta(91)}, "fail"),
        ({"ran_at": NOW + timedelta(1)}, "fail"),
        ({"seconds": 300}, "pass"),
        ({"seconds": "300.1"}, "fail"),
        ({"seconds": None}, "fail"),
    ],
)
def test_the_drill_is_recent_and_within_the_target(drill, status):
    assert Agent().drill(**drill).status("drill") == status


def test_a_typed_in_drill_is_attested_and_needs_proof():
    assert Agent().replace("drill", drill_file(NOW), entered=True).status("drill") == "missing"
    result = Agent().replace("drill", drill_file(NOW), entered=True, proof=attachment("log")).result("drill")
    assert (result.status, result.basis) == ("pass", "attested")


@pytest.mark.parametrize(("days_ago", "status"), [(0, "fail"), (1, "fail"), (2, "pass")])
def test_the_latest_drill_is_by_run_time_and_a_tie_goes_to_the_failure(days_ago, status):
    failed = drill_file(NOW - timedelta(days_ago), passed=False)
    assert Agent().add("drill", failed).status("drill") == status


def test_a_date_in_a_deployments_name_does_not_make_it_exact():
    agent = Agent("prod-2026-01-01").facts("snapshot", resolves_to="example-large", is_deployment=True)
    assert agent.status("snapshot") != "pass"
