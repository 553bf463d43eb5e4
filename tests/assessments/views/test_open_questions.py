"""The page of the questions that are left."""

import pytest
from selectolax.lexbor import LexborHTMLParser

from tests import building
from tests.building import working_content


@pytest.fixture
def blank(cast):
    return building.start(cast.lead)


def url(assessment):
    return f"{assessment.get_absolute_url()}answers/still-open/"


def page(client, assessment):
    return LexborHTMLParser(client.get(url(assessment)).text)


def shown(client, assessment):
    return [field.attributes["value"] for field in page(client, assessment).css("[name=shown]")]


def said(assessment):
    return {question: answer.value for question, answer in working_content(assessment).answers.items()}


def test_only_unanswered_questions_of_unmet_requirements_are_shown(cast, client_of):
    draft = building.build(cast.lead)
    for question in ("stop_switch", "delimited", "closed_set", "access"):
        building.answer(cast.lead, draft, question, "")
    assert shown(client_of(cast.lead), draft) == ["stop_switch", "delimited"]


def test_the_last_answer_leads_on_to_submitting(cast, client_of):
    draft = building.build(cast.lead)
    building.answer(cast.lead, draft, "cost_limit", "")
    response = client_of(cast.lead).post(url(draft), {"shown": "cost_limit", "answer-cost_limit": "$2.50"})
    assert (response.url, said(draft)["cost_limit"]) == (f"{draft.get_absolute_url()}submit/", "2.50")


def test_yes_to_the_rest_answers_only_the_plain_questions_that_were_shown_and_left_blank(cast, client_of, blank):
    posted = {"shown": ["own_tasks", "delimited", "no_tools", "closed_set"], "answer-delimited": "no", "affirm": "yes"}
    client_of(cast.lead).post(url(blank), posted)
    assert said(blank) == {"own_tasks": "yes", "delimited": "no"}


def test_yes_to_the_rest_skips_what_another_answer_has_made_needless(cast, client_of, blank):
    posted = {"shown": ["changes_files", "fresh_fixture"], "answer-changes_files": "no", "affirm": "yes"}
    client_of(cast.lead).post(url(blank), posted)
    assert said(blank) == {"changes_files": "no"}


def test_yes_to_the_rest_leaves_a_no_that_someone_has_given_since(cast, client_of, blank):
    building.answer(cast.join("Other", "lead"), blank, "own_tasks", "no")
    client_of(cast.lead).post(url(blank), {"shown": "own_tasks", "affirm": "yes"})
    assert said(blank) == {"own_tasks": "no"}


def test_a_plain_save_affirms_nothing(cast, client_of, blank):
    client = client_of(cast.lead)
    client.post(url(blank), {"shown": shown(client, blank), "answer-stop_switch": "The flag"})
    assert said(blank) == {"stop_switch": "The flag"}


def test_a_bad_answer_saves_nothing_and_keeps_the_text(cast, client_of, blank):
    posted = {"shown": ["stop_switch", "cost_limit"], "answer-stop_switch": "The flag", "answer-cost_limit": "1,5"}
    text = client_of(cast.lead).post(url(blank), posted).text
    assert "could be read two ways" in text
    assert 'value="The flag"' in text
    assert said(blank) == {}


def test_an_answer_that_someone_has_given_since_is_not_replaced(cast, client_of, blank):
    building.answer(cast.join("Other", "lead"), blank, "spend_cap", "$9")
    posted = {"shown": ["stop_switch", "spend_cap"], "answer-stop_switch": "The flag", "answer-spend_cap": "$500"}
    assert "Other has just answered" in client_of(cast.lead).post(url(blank), posted).text
    assert said(blank) == {"spend_cap": "$9"}


def test_the_teams_last_answers_are_suggested_and_not_saved(cast, client_of):
    building.build(cast.lead)
    draft = building.start(cast.lead, system="Second", model="example-small-2026-05-01")
    html = page(client_of(cast.lead), draft)
    assert html.css_first("[name=answer-spend_cap]").attributes["value"] == building.ANSWERS["spend_cap"]
    assert [box.attributes["value"] for box in html.css("input[checked]")] == ["pages", "users"]
    assert "value" not in html.css_first("[name=answer-stop_switch]").attributes
    assert said(draft) == {}


def test_an_optional_question_is_shown_only_with_the_teams_last_answer(cast, client_of, blank):
    client = client_of(cast.lead)
    assert "call_size_cap" not in shown(client, blank)
    building.answer(cast.lead, building.start(cast.lead, system="Other"), "call_size_cap", "4096")
    assert page(client, blank).css_first("[name=answer-call_size_cap]").attributes["value"] == "4096"


def test_no_way_in_is_never_suggested(cast, client_of, blank):
    building.answer(cast.lead, blank, "ways_in", "none")
    assert page(client_of(cast.lead), building.start(cast.lead, system="Second")).css("input[checked]") == []


@pytest.mark.parametrize(("role", "status"), [("reviewer", 403), ("auditor", 403), ("outsider", 404)])
def test_only_the_teams_leads_open_or_send_it(cast, client_of, blank, role, status):
    client = client_of(getattr(cast, role))
    responses = [client.get(url(blank)), client.post(url(blank), {"shown": "own_tasks", "affirm": "yes"})]
    assert [response.status_code for response in responses] == [status, status]
