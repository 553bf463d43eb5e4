"""The list of models, and a model's page."""

from datetime import date
from importlib import import_module

import pytest
from django.apps import apps
from django.urls import reverse
from django.utils import timezone

from assessments import model_queries
from assessments.models import Assessment, System
from assessments.services import gate, retirements, revocations
from fieldkit.tools.lists import read_lists
from tests import building
from tests.assessments import story
from tests.assessments.views.pages import count_queries, words
from tests.vendor import MODEL

PAGE = reverse("model", query={"id": MODEL})
OTHER = "maker/other-2026-05-01"
MAIL = {"on": "2031-03-01", "note": "Their mail"}


def ask(cast, model, stage="production", tools=None):
    tools = read_lists([("", tools or building.tools_file())], ())
    request = gate.GateRequest("support-agent", model, stage, tools)
    return gate.ask(cast.team.pk, "A pipeline", request, timezone.now()).allowed


def shipped_by(client, model):
    return [name for name, _, _ in client.get(reverse("model", query={"id": model})).context["shipped_rows"]]


def fall_back(cast, fallback, **building_options):
    assessment = building.build(cast.lead, drill=None, **building_options)
    building.answer(cast.lead, assessment, "fallback", fallback)
    building.attach(cast.lead, assessment, "drill", building.drill_file(timezone.now()))
    return building.sign(cast.reviewer, building.submit(cast.lead, assessment))


@pytest.fixture
def both(cast):
    building.decide(cast)
    building.decide(cast, model=OTHER)


def test_the_list_counts_each_use_of_each_model(cast, lead):
    building.decide(cast)
    building.decide(cast, "wait", system="Refused")
    building.start(cast.lead, system="Drafted")
    fall_back(cast, f"vendor/{MODEL}, by the gateway", system="Triage", model=OTHER)
    assert ask(cast, MODEL)
    assert {row.id: tuple(row.uses) for row in lead.get("/models/").context["rows"]} == {
        MODEL: (1, 1, 1, 1),
        OTHER: (1, 0, 0, 0),
    }


def test_another_team_sees_nothing_of_the_model(cast, client_of):
    building.decide(cast)
    outsider = client_of(cast.outsider)
    assert "Start the first assessment" in words(outsider.get("/models/"))
    assert building.SYSTEM not in words(outsider.get(PAGE))


def test_a_models_page_gives_its_systems_sources_and_retention_terms(cast, lead):
    building.decide(cast)
    page = lead.get(PAGE)
    assert "Support agent Deploy In force Open" in words(page, "#approved")
    assert all(part in words(page) for part in ("Example system card", building.ANSWERS["retention"]))


def test_a_change_that_the_worker_has_not_seen_shows_as_reopened(cast, lead):
    building.decide(cast)
    story.publish(cast, "pricing", story.DEARER, timezone.now())
    assert "Re-opened Pricing changed Closed" in words(lead.get(PAGE), "#approved")


def test_the_price_history_has_a_row_for_each_price(cast, lead):
    building.decide(cast)
    story.change(cast, "pricing", story.DEARER, timezone.now())
    prices = lead.get(PAGE).context["prices"]
    assert [cells for _, cells in prices.rows] == [["$60.00", "$10.00"], ["$50.00", "$10.00"]]
    assert dict(prices.lines)["output"].startswith("M0.0 16.7H")


def test_a_system_is_listed_under_the_model_that_it_shipped_last(cast, lead, both):
    assert ask(cast, MODEL)
    assert ask(cast, OTHER)
    assert (shipped_by(lead, MODEL), shipped_by(lead, OTHER)) == ([], [building.SYSTEM])


def test_a_trial_or_a_refusal_is_not_shipping(cast, lead, both):
    assert ask(cast, MODEL)
    assert ask(cast, OTHER, "trial")
    assert not ask(cast, OTHER, tools=building.tools_file(names=["another"]))
    assert (shipped_by(lead, MODEL), shipped_by(lead, OTHER)) == ([building.SYSTEM], [])


def test_a_fallback_is_listed_until_its_decision_is_revoked(cast, lead):
    decision = fall_back(cast, MODEL, model=OTHER)
    assert f"Support agent {OTHER}" in words(lead.get(PAGE), "#fallback")
    revocations.revoke(cast.lead, decision.assessment_id, decision.sha256, "Gone.", timezone.now())
    assert not model_queries.falling_back(cast.team.pk, MODEL)


def test_the_upgrade_fills_the_list_columns_as_the_services_do(cast):
    fall_back(cast, OTHER)
    building.submit(cast.lead, building.build(cast.lead, system="In review"))
    assert ask(cast, MODEL)
    columns = Assessment.objects.order_by("pk").values_list(
        "ends_on", "review_since", "fallback", "system__shipped_model"
    )
    expected = list(columns.all())
    Assessment.objects.update(ends_on=None, review_since=None, fallback="")
    System.objects.update(shipped_model="")
    import_module("assessments.migrations.0014_fill_list_columns").fill(apps, None)
    assert list(columns.all()) == expected


def test_only_a_lead_is_offered_the_move_and_the_form(cast, lead, client_of):
    building.decide(cast)
    link = reverse("move-systems", query={"from": MODEL})
    assert [link in client.get(PAGE).text for client in (lead, client_of(cast.auditor))] == [True, False]
    assert "type-in" not in client_of(cast.auditor).get(PAGE).text


def test_a_typed_date_shows_with_who_gave_it(lead):
    page = lead.post(PAGE, MAIL, follow=True)
    assert "Retires on 1 Mar 2031 , says Lead (Their mail)" in words(page, "#retirement")


def test_a_typed_date_can_be_taken_back(cast, lead):
    lead.post(PAGE, MAIL)
    page = lead.get(PAGE)
    lead.post(PAGE, {"take_back": "yes", "seen": page.context["typed_etag"]})
    assert retirements.typed_for(cast.team.pk, MODEL) is None


@pytest.mark.parametrize(("on", "error"), [("soon", "Enter a valid date"), ("0031-03-01", "Check the year")])
def test_a_bad_date_is_refused_and_the_note_is_kept(lead, on, error):
    page = lead.post(PAGE, MAIL | {"on": on})
    assert (page.status_code, error in page.text, 'value="Their mail"' in page.text) == (400, True, True)


def test_a_date_entered_meanwhile_is_replaced_only_after_it_was_shown(cast, lead):
    retirements.type_in(cast.join("Second", "lead"), MODEL, date(2030, 1, 1), "A call", "", timezone.now())
    refused = lead.post(PAGE, MAIL)
    assert "Second changed this while you were editing, to: 1 Jan 2030" in words(refused)
    lead.post(PAGE, MAIL | {"seen": refused.context["form"]["seen"].value()})
    assert retirements.typed_for(cast.team.pk, MODEL).on == date(2031, 3, 1)


@pytest.mark.parametrize("model", ["", "x" * 201])
def test_an_impossible_id_is_not_found(lead, model):
    assert lead.get(reverse("model", query={"id": model})).status_code == 404


def test_more_systems_and_models_take_no_more_queries(cast, lead):
    building.decide(cast)
    few = [count_queries(lead, url) for url in ("/models/", PAGE)]
    building.decide(cast, system="Second")
    for number in range(3):
        building.start(cast.lead, system=f"Draft {number}", model=f"model-{number}")
    assert [count_queries(lead, url) for url in ("/models/", PAGE)] == few
