"""Watching a source, with a real server, worker and browser."""

import threading

import pytest
from playwright.sync_api import expect

from tests.running import PATIENCE, eventually, running
from tests.vendor import MODEL, Reply, Vendor, models, pricing

KEY = "made-up-key-0123456789"


@pytest.fixture
def site(page):
    """A server's address, with its founder signed in, and two vendors that it may fetch from."""
    with (
        Vendor() as vendor,
        Vendor() as other,
        running(env={"READYGATE_FETCH_ALLOW": f"{vendor.authority},{other.authority}"}) as server,
    ):
        page.goto(server.first_start_link)
        founder = {"team": "Example team", "name": "Lead", "email": "lead@example.com"}
        for name, value in (founder | dict.fromkeys(["new_password", "again"], "correct horse battery")).items():
            page.fill(f"input[name={name}]", value)
        press(page, "Create the team")
        yield server.url.rstrip("/"), vendor, other
        assert KEY not in server.output


def press(page, name):
    page.get_by_role("button", name=name).click()


def add_prices(page, url, vendor):
    page.goto(f"{url}/sources/new/")
    page.get_by_label("Kind").select_option("pricing")
    page.get_by_label("Model id").fill(MODEL)
    page.get_by_label("Address").fill(vendor.url("/pricing.json"))
    press(page, "Preview")
    expect(page.locator("pre")).to_contain_text("output: 50 USD")
    press(page, "Add the source")


def check_now(page, result):
    press(page, "Check now")
    expect(page.get_by_role("status")).to_contain_text(result, timeout=PATIENCE * 1000)


def test_check_now_shows_the_workers_result_while_another_host_hangs(page, site):
    url, vendor, slow = site
    add_prices(page, url, slow)
    release = threading.Event()
    slow.serve("/pricing.json", lambda stream: release.wait(PATIENCE))
    press(page, "Check now")
    eventually(lambda: len(slow.requests) == 2, "the worker to ask the slow host")
    hanging = page.url

    add_prices(page, url, vendor)
    vendor.serve("/pricing.json", pricing(other=3))
    check_now(page, "no change since version 1")
    assert "Checking…" in page.request.get(hanging).text()
    release.set()

    vendor.serve("/pricing.json", pricing(output=60))
    check_now(page, "is now version 2")
    expect(page.get_by_role("row", name="Output")).to_contain_text("+20%")

    vendor.serve("/pricing.json", Reply("Back soon", 503))
    check_now(page, "could not be read")
    expect(page.get_by_text("Back soon")).to_be_visible()


def test_a_vendors_sources_are_pinned_in_one_press_and_the_worker_uses_its_key(page, site):
    url, gateway, maker = site
    page.goto(f"{url}/assessments/new/")
    for field in page.locator("main input[type=text]").all():
        field.fill(MODEL if "model" in field.get_attribute("name") else "Support agent")
    page.locator("main button.primary").click()

    gateway.serve("/v1/models", models())
    page.goto(f"{url}/assessments/1/pins/vendor/new/")
    page.get_by_label("OpenAI-compatible gateway").check()
    page.get_by_label("API key").fill(KEY)
    page.get_by_label("Base address").fill(gateway.url("/v1"))
    page.get_by_text("Use your own").click()
    page.get_by_label("Pricing address").fill(maker.url("/pricing.json"))
    page.get_by_label("System card address").fill(maker.url("/system-card.html"))
    press(page, "Find the sources")
    press(page, "Pin the ticked sources")
    expect(page.get_by_role("button", name="Unpin")).to_have_count(3)

    page.get_by_role("link", name=f"{gateway.authority} snapshot").click()
    check_now(page, "no change since version 1")
    sent = [headers["Authorization"] for headers in gateway.heard + maker.heard]
    assert sent == [f"Bearer {KEY}", f"Bearer {KEY}", None, None]
