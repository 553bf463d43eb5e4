"""How many entries it takes to move ten systems to a new model, counted as in `test_entries.py`."""

import json

from django.urls import reverse
from playwright.sync_api import expect

from assessments.models import Assessment
from tests import building
from tests.assessments.moving import runs
from tests.browser.test_effort import arrive  # noqa: F401
from tests.browser.test_entries import MODEL as NEW
from tests.browser.test_entries import counted, lead, press  # noqa: F401
from tests.browser.test_every_page import PHONE, faults
from tests.vendor import MODEL as OLD

SYSTEMS = [f"Agent {number}" for number in range(1, 11)]


def choose(page, live_server):
    page.goto(live_server.url + reverse("move-systems", query={"from": OLD}))
    page.get_by_label("The new model's id").fill(NEW)
    press(page, "Continue")


def set_up(page):
    page.get_by_label("Your API key for OpenAI").fill("a-made-up-key")
    press(page, "Find the three sources")
    press(page, "Pin the ticked sources")
    page.get_by_label("How long does the vendor keep").fill("30 days, and it never trains on it.")
    press(page, "Save in every draft")


def drop(page, systems):
    bodies = {name: json.dumps(body).encode() for system in systems for name, body in runs(system, NEW).items()}
    with page.expect_event("load"):
        page.locator(".drop input").set_input_files(
            [{"name": name, "mimeType": "", "buffer": body} for name, body in bodies.items()]
        )


def submit(page):
    page.get_by_label("Why should they move?").fill("The old model retires.")
    press(page, "Submit each ticked draft")


def test_ten_systems_take_the_lead_12_entries_and_the_reviewer_2(cast, lead, arrive, live_server):  # noqa: F811
    page = lead
    for system in SYSTEMS:
        building.decide(cast, system=system)
    choose(page, live_server)
    press(page, "Start a draft for each")
    set_up(page)
    drop(page, SYSTEMS)
    press(page, "Record as shown")
    submit(page)
    assert counted(page) == {"entries": 12}

    arrive(cast.reviewer)
    press(page, "Inbox", "link")
    press(page, "to move from", "link")
    page.get_by_label("Your password").fill(cast.password)
    press(page, "Approve each ticked decision")
    expect(page.locator("#signed")).to_contain_text("10 systems with a decision on the new model")
    assert counted(page) == {"entries": 2, "links": 2}
    assert Assessment.objects.filter(model=NEW, decision_state="in_force", outcome="deploy").count() == 10


def test_each_step_of_a_move_is_accessible_and_fits_a_phone(cast, lead, arrive, live_server):  # noqa: F811
    page = lead
    page.set_viewport_size(PHONE)
    for system in SYSTEMS[:3]:
        building.decide(cast, system=system)
    choose(page, live_server)
    found = faults(page, page.url)
    press(page, "Start a draft for each")
    found += faults(page, page.url)
    set_up(page)
    drop(page, SYSTEMS[:2])
    press(page, "Record as shown")
    submit(page)
    drop(page, SYSTEMS[2:4])
    address = page.url
    found += faults(page, address)
    arrive(cast.reviewer)
    assert found + faults(page, address) == []
