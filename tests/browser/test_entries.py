"""How many entries a decision takes: each field, tick, file choice and press of a button, as the browser sees them.

Links, which only lead to a page, are counted apart.
"""

import json
from collections import Counter
from dataclasses import replace
from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from assessments.models import Assessment
from tests import building
from tests.assessments.clerk import OWN, SERVED
from tests.browser.test_effort import arrive  # noqa: F401
from tests.browser.test_every_page import PHONE, faults
from tests.vendor import MODEL as EXAMPLE_MODEL
from tests.vendor import models, pricing
from watches.vendors import VENDORS, Suggestion

MODEL = "gpt-example-2026-09-03"
PROOFS = ("test_unknown_tool_is_refused", "test_bounds", "test_approval_times_out", "test_grants", "test_egress")
COUNT = """
const count = (kind) => (sessionStorage.counted = `${sessionStorage.counted ?? ""} ${kind}`);
const entered = new WeakSet();
addEventListener("input", ({ target }) => entered.has(target) || (entered.add(target), count("entries")), true);
addEventListener("click", ({ target }) => {
  if (target.closest("button, summary")) count("entries");
  else if (target.closest("a[href]")) count("links");
}, true);
"""


@pytest.fixture
def lead(cast, page, arrive, vendor, monkeypatch):  # noqa: F811
    """The lead's page, with the made-up vendor standing where OpenAI does."""
    vendor.serve("/models.json", models(MODEL, listed=[MODEL]))
    vendor.serve("/pricing.json", {MODEL: pricing()[EXAMPLE_MODEL]})
    suggestions = tuple(Suggestion((vendor.url(path),)) for path in building.PATHS.values())
    stand_in = replace(VENDORS["openai"], base=vendor.url(""), suggest=lambda base, model: suggestions)
    monkeypatch.setitem(VENDORS, "openai", stand_in)
    page.add_init_script(COUNT)
    arrive(cast.lead)
    return page


def counted(page):
    """What has been counted since the last call."""
    counts = Counter(page.evaluate("sessionStorage.counted").split())
    page.evaluate("sessionStorage.clear()")
    return counts


def press(page, name, role="button"):
    with page.expect_event("load"):
        page.get_by_role(role, name=name).first.click()


def start(page, system):
    press(page, "New assessment", "link")
    page.get_by_label("System", exact=True).fill(system)
    page.get_by_label("Model id").fill(MODEL)
    press(page, "Start the assessment")


def drop_files(page, own_tools):
    ran_at = timezone.now() - timedelta(hours=1)
    bodies = {
        "documents.json": SERVED,
        **({"own.json": own_tools} if own_tools else {}),
        "drill.json": building.drill_file(ran_at) | {"fallback": "off", "target_seconds": 300},
        "benchmark.json": building.benchmark_file(ran_at, MODEL),
        "injection.json": building.injection_file(ran_at, MODEL),
    }
    texts = {name: json.dumps(body) for name, body in bodies.items()}
    texts |= {"tests.xml": building.junit(*PROOFS), "prompt.md": "You answer questions about orders."}
    with page.expect_event("load"):
        page.locator(".drop input").first.set_input_files(
            [{"name": name, "mimeType": "", "buffer": text.encode()} for name, text in texts.items()]
        )
    press(page, "Attach as ticked")


def submit(page):
    page.get_by_label("Rationale").fill("It does the job within the limit.")
    page.get_by_role("radio", name="Yes.").check()
    press(page, "Submit for review")
    expect(page.locator("#sign")).to_contain_text("Awaiting 1 signature")
    return Assessment.objects.latest("pk").working.frozen


def first_decision(page):
    start(page, "Support agent")
    page.get_by_label("Your API key for OpenAI").fill("a-made-up-key")
    press(page, "Find the three sources")
    press(page, "Pin the ticked sources")

    press(page, "Drop in your files", "link")
    drop_files(page, OWN)
    page.get_by_label("14 tools run as").fill("documents-writer")
    page.get_by_label("3 tools run as").fill("shop-agent")
    page.get_by_label("refuses unknown keys").check()
    page.get_by_label("caps every call").fill("65536")
    page.get_by_label("calls a day").fill("5")
    press(page, "Accept and save")

    press(page, "Answer what is left", "link")
    page.get_by_label("How long does the vendor keep").fill("30 days, and it never trains on it.")
    page.get_by_label("What is the stop switch?").fill("The flag support_enabled")
    page.get_by_label("Messages from the public").check()
    page.get_by_label("most that a passing task may cost").fill("2")
    page.get_by_label("What spend cap is set").fill("$500 a month on the gateway key")
    press(page, "Save, with Yes to the rest")
    return submit(page)


def test_a_first_decision_takes_23_entries_and_no_waiver(lead):
    frozen = first_decision(lead)
    assert (frozen.proposal.outcome, frozen.concessions, len(frozen.content.tools)) == ("deploy", [], 17)
    assert counted(lead) == {"entries": 23, "links": 3}


def test_a_second_system_on_the_same_server_and_model_takes_12_entries(lead):
    first_decision(lead)
    press(lead, "Decisions", "link")
    counted(lead)

    start(lead, "Filing agent")
    drop_files(lead, None)
    lead.get_by_label("calls a day").fill("5")
    press(lead, "Accept and save")
    press(lead, "Answer what is left", "link")
    lead.get_by_label("What is the stop switch?").fill("The flag filing_enabled")
    press(lead, "Save, with Yes to the rest")
    frozen = submit(lead)
    assert (frozen.proposal.outcome, frozen.concessions, len(frozen.content.tools)) == ("deploy", [], 14)
    assert counted(lead) == {"entries": 12, "links": 2}


def test_the_open_questions_and_the_vendors_form_are_accessible_and_fit_a_phone(lead):
    start(lead, "Support agent")
    addresses = [lead.url, lead.url.replace("requirements/1", "answers/still-open")]
    lead.set_viewport_size(PHONE)
    assert [faults(lead, address) for address in addresses] == [[], []]
