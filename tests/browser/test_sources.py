"""Watching a source, with a real server, worker and browser."""

from playwright.sync_api import expect

from tests.running import PATIENCE, running
from tests.vendor import MODEL, Reply, Vendor, pricing


def test_check_now_shows_the_workers_result(page):
    def check_now(result):
        page.get_by_role("button", name="Check now").click()
        expect(page.get_by_role("status")).to_contain_text(result, timeout=PATIENCE * 1000)

    with Vendor() as vendor, running(env={"READYGATE_FETCH_ALLOW": vendor.authority}) as server:
        page.goto(server.first_start_link)
        founder = {"team": "Example team", "name": "Lead", "email": "lead@example.com"}
        for name, value in (founder | dict.fromkeys(["new_password", "again"], "correct horse battery")).items():
            page.fill(f"input[name={name}]", value)
        page.get_by_role("button", name="Create the team").click()

        page.goto(f"{server.url.rstrip('/')}/sources/new/")
        page.get_by_label("Kind").select_option("pricing")
        page.get_by_label("Model id").fill(MODEL)
        page.get_by_label("Address").fill(vendor.url("/pricing.json"))
        page.get_by_role("button", name="Preview").click()
        expect(page.locator("pre")).to_contain_text("output: 50 USD")
        page.get_by_role("button", name="Add the source").click()

        vendor.serve("/pricing.json", pricing(other=3))
        check_now("no change since version 1")

        vendor.serve("/pricing.json", pricing(output=60))
        check_now("is now version 2")
        expect(page.get_by_role("row", name="Output")).to_contain_text("+20%")

        vendor.serve("/pricing.json", Reply("Back soon", 503))
        check_now("could not be read")
        expect(page.get_by_text("Back soon")).to_be_visible()
