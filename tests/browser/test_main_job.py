"""From the first-start link to three re-openings: a real server and worker, a loopback vendor, and Chromium."""

import json
import re
from datetime import UTC, datetime, timedelta

import pypdfium2
import pytest
from playwright.sync_api import expect

from tests import building
from tests.running import eventually, running
from tests.vendor import ALIAS, MODEL, Vendor, models, pricing, system_card

PASSWORD = "a long pass phrase 47"
NEXT_MODEL = "example-large-2026-12-01"
YESTERDAY = datetime.now(UTC) - timedelta(1)
expect.set_options(timeout=30_000)


@pytest.fixture
def site():
    with Vendor() as vendor, running(env={"READYGATE_FETCH_ALLOW": vendor.authority}) as server:
        yield server, vendor
        assert "Traceback" not in server.output


@pytest.fixture
def new_page(browser):
    """Each person has a browser of their own. Nothing may break the content security policy or throw."""
    contexts, problems = [], []

    def open_page():
        contexts.append(browser.new_context())
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("console", lambda line: "Content Security" in line.text and problems.append(line.text))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []


def press(page, name):
    page.get_by_role("button", name=name).or_(page.get_by_role("link", name=name)).first.click()


def step(page, title):
    page.get_by_role("navigation", name="Requirements").get_by_role("link", name=title).click()
    expect(page.get_by_role("heading", name=title)).to_be_visible()


def answer(page, question, value):
    block = page.locator(f"#question-{question}")
    if value in ("Yes", "No", "Web pages"):
        block.get_by_label(value, exact=True).check()
    else:
        block.locator("[name=value]").fill(value)
        block.locator("[name=value]").blur()
    expect(block.get_by_role("status").first).to_contain_text("Saved")


def drop(page, slot, name, body):
    content = body if isinstance(body, str) else json.dumps(body)
    with page.expect_event("load"):
        page.locator(f"#{slot}-files").set_input_files({"name": name, "mimeType": "", "buffer": content.encode()})


def prove(page, question):
    answer(page, question, "Yes")
    drop(page, question, f"{question}.xml", building.junit(f"test_{question}"))


def ceiling(page):
    return page.locator("#ceiling [aria-current]")


def choose_password(page):
    page.locator("[name=new_password]").fill(PASSWORD)
    page.locator("[name=again]").fill(PASSWORD)


def invite(admin, page, role):
    press(admin, "Example team")
    admin.get_by_label("Email").fill(f"{role.lower()}@example.com")
    admin.get_by_label(role).check()
    press(admin, "Make an invitation link")
    page.goto(admin.get_by_label("Invitation link").input_value())
    page.locator("[name=name]").fill(f"The {role.lower()}")
    choose_password(page)
    press(page, "Join the team")
    return page


def answer_foundation(page, vendor):
    for label, path in zip(("snapshot", "pricing", "system card"), building.PATHS.values(), strict=True):
        press(page, f"Pin the {label}")
        page.get_by_label("Address").fill(vendor.url(path))
        page.get_by_label("Address").press("Enter")
        press(page, "Pin the source")
    expect(page.locator("#checks")).to_contain_text(f"resolves {ALIAS} to {MODEL}")
    answer(page, "access", "Yes")
    answer(page, "no_prompts", "They are written in the vendor's console.")
    answer(page, "retention", "Kept for 30 days. 不用于训练。")

    step(page, "Closed tool set")
    tools = building.tools_file(amount={"type": "integer", "minimum": 1})["tools"]
    listed = [{"name": tool["name"], "inputSchema": tool["input_schema"]} for tool in tools]
    drop(page, "tools", "tools.json", {"jsonrpc": "2.0", "id": 1, "result": {"tools": listed}})
    for name, effect, access in (
        ("search_orders", "reads_own", "Auto"),
        ("issue_refund", "moves_money", "Gated"),
        ("fetch_url", "reaches_network", "Gated"),
    ):
        row = page.get_by_role("group", name=name)
        for box in row.locator("[name=effects]").all():
            box.set_checked(box.get_attribute("value") == effect)
        row.get_by_label("Class of").select_option(label=access)
    prove(page, "closed_set")

    step(page, "Rehearsed rollback")
    for question in ("fallback", "rollback_owner", "stop_switch", "target_seconds"):
        answer(page, question, building.ANSWERS[question])
    answer(page, "calls_logged", "Yes")
    press(page, "Enter the result by form")
    page.get_by_label("When did it run?").fill(f"{YESTERDAY:%Y-%m-%dT%H:%M}")
    page.get_by_label("Yes").check()
    page.get_by_label("Seconds to recover").fill("48")
    page.get_by_label("Or a link to the proof").fill("https://ci.example.com/drills/7")
    press(page, "Attach the result")


def answer_control(page):
    step(page, "Bounded arguments")
    expect(page.locator(".arguments")).to_contain_text("No maximum")
    page.get_by_label("Maximum of amount_cents").fill("50,000")
    expect(page.locator(".arguments")).to_contain_text("Attested: 1 to 50,000")
    page.get_by_label("Worst allowed call to issue_refund").fill("Refunds $500 on one order.")
    prove(page, "bounds_checked")
    press(page, "Pick the tests that show it")
    page.get_by_label("test_bounds_checked").check()
    press(page, "Save")
    expect(page.locator("#checks")).to_contain_text("Shown by 1 passing test")

    step(page, "Human approval")
    for name in ("issue_refund", "fetch_url"):
        page.get_by_label(f"Calls a day to {name}").fill("15")
    answer(page, "approvers", "1")
    prove(page, "approval_flow")

    step(page, "Hostile input")
    answer(page, "ways_in", "Web pages")
    answer(page, "delimited", "Yes")
    drop(page, "injection", "注入.json", building.injection_file(YESTERDAY))

    step(page, "Least privilege")
    for name, parts in building.TOOLS.items():
        page.get_by_label(f"Identity of {name}").fill(parts["identity"]["identity"])
        page.get_by_label(f"Rights of {name}").select_option(parts["identity"]["privilege"])
    prove(page, "grants_reviewed")

    step(page, "Restricted egress")
    page.get_by_label("Hosts that fetch_url may reach").fill("*")
    prove(page, "egress_enforced")


def answer_proof(page):
    step(page, "Own-task benchmark")
    drop(page, "benchmark", "benchmark.json", building.benchmark_file(YESTERDAY, grid=("PPP", "PPP", "PPF")))
    answer(page, "own_tasks", "Yes")
    step(page, "Known cost")
    answer(page, "cost_limit", "$2.00")
    answer(page, "spend_cap", "$500 a month on the gateway key")


def approve(reviewer, server, outcome, waivers=0):
    reviewer.goto(server.url)
    reviewer.locator(".banner").get_by_role("link", name=building.SYSTEM).click()
    expect(reviewer.get_by_label("I accept the waiver")).to_have_count(waivers)
    for box in reviewer.get_by_label("I accept the waiver").all():
        box.check()
    reviewer.get_by_label("Your password").fill(PASSWORD)
    reviewer.get_by_role("button", name=f"Approve: {outcome}").dblclick()
    expect(reviewer.locator("main")).to_contain_text(f"In force {outcome} until")
    expect(reviewer.get_by_text("Signed by")).to_have_count(1)


def reopen(lead, assessment, source, stale):
    """Have the source checked, and follow the notice that the worker sends."""
    lead.goto(assessment)
    lead.get_by_role("link", name=source, exact=True).click()
    press(lead, "Check now")
    expect(lead.get_by_role("status")).to_contain_text("it changed")
    notice = lead.get_by_role("link", name=re.compile(f"re-opened. The {source.lower()} changed"))
    eventually(lambda: press(lead, "Inbox") or lead.wait_for_load_state() or notice.count(), "the notice")
    notice.click()
    expect(lead.locator(".banner").first).to_contain_text("Re-opened")
    assert [box.get_attribute("value") for box in lead.locator("[name=stale]").all()] == [str(n) for n in stale]


def confirm(lead):
    lead.get_by_label("still hold?").fill("Read it; nothing here depends on it.")
    press(lead, "Confirm and continue")


def test_assess_sign_export_and_reopen(site, new_page):
    server, vendor = site
    lead = new_page()
    lead.goto(server.first_start_link)
    for name, text in {"team": "Example team", "name": "The lead", "email": "lead@example.com"}.items():
        lead.locator(f"input[name={name}]").fill(text)
    choose_password(lead)
    press(lead, "Create the team")
    reviewer, auditor = (invite(lead, new_page(), role) for role in ("Reviewer", "Auditor"))

    press(lead, "Decisions")
    press(lead, "New assessment")
    lead.get_by_label("System", exact=True).fill(building.SYSTEM)
    lead.get_by_label("Model id").fill(ALIAS)
    press(lead, "Start the assessment")
    expect(ceiling(lead)).to_have_text("Wait")
    assessment = lead.url.partition("requirements")[0]
    answer_foundation(lead, vendor)
    answer_control(lead)
    answer_proof(lead)

    expect(ceiling(lead)).to_have_text("Trial")
    press(lead, "or waive")
    lead.get_by_label("Reason").fill("The one failure was the fixture's.")
    press(lead, "Add the waiver")
    expect(ceiling(lead)).to_have_text("Contain")
    expect(lead.locator("#ceiling code")).to_have_text(["fetch_url"])
    step(lead, "Restricted egress")
    lead.get_by_label("Hosts that fetch_url may reach").fill("docs.example.com")
    expect(ceiling(lead)).to_have_text("Deploy")
    press(lead, "Check and submit")
    lead.get_by_label("Rationale").fill("It does the job within the limit.")
    press(lead, "Submit for review")
    expect(lead.locator("#sign")).to_contain_text("you cannot approve it. The reviewer can approve it.")
    approve(reviewer, server, "Deploy", waivers=1)

    auditor.goto(assessment)
    with auditor.expect_download(timeout=90_000) as download:
        press(auditor, "Download signed record")
    first_page = " ".join(pypdfium2.PdfDocument(download.value.path())[0].get_textpage().get_text_range().split())
    for fact in (building.SYSTEM, MODEL, "Deploy", "The reviewer", "The one failure was the fixture's."):
        assert fact in first_page

    vendor.serve("/pricing.json", pricing(output=60))
    reopen(lead, assessment, "Pricing", stale=[1, 10])
    expect(lead.get_by_role("row", name="Output")).to_have_text(re.compile(r"50.00\s*60.00\s*\+20%"))
    confirm(lead)
    press(lead, "Submit for review")
    approve(reviewer, server, "Deploy", waivers=0)  # they accepted it before

    vendor.serve("/system-card.html", system_card("In our tests the model followed injected instructions often."))
    reopen(lead, assessment, "System card", stale=[1, 6, 7, 8])
    expect(lead.locator("ins").first).to_contain_text("often")
    confirm(lead)
    press(lead, "Submit for review")
    approve(reviewer, server, "Deploy")

    vendor.serve("/models.json", models(NEXT_MODEL, listed=(MODEL, NEXT_MODEL)))
    reopen(lead, assessment, "Snapshot", stale=[1, 6, 9, 10])
    confirm(lead)
    expect(lead.locator("main")).to_contain_text(f"The run used {MODEL}, not {NEXT_MODEL}.")
    expect(lead.get_by_role("radio", name="Deploy")).to_be_disabled()

    press(auditor, "Ledger")
    press(auditor, "Check the chain")
    expect(auditor.locator(".banner.success")).to_contain_text("intact")
