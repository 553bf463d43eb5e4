from playwright.sync_api import expect

from tests.records.pdfs import pages
from tests.running import running

WITHIN_A_MINUTE = 60_000


def test_a_newcomer_sees_a_decision_reopen_and_an_auditor_takes_its_record(page):
    with running(demo=True) as demo:
        page.goto(f"{demo.url}/ledger/")
        page.get_by_role("button", name="Sign in as lead").click()

        page.get_by_role("button", name="Change a price").click()
        told = page.locator("main .banner", has_text="The vendor changed the price")
        expect(told).to_contain_text("Re-opened: Support agent", timeout=WITHIN_A_MINUTE)
        assessment = told.get_by_role("link").get_attribute("href")

        page.get_by_role("button", name="Auditor").click()
        expect(page.get_by_role("navigation", name="Account")).to_contain_text("Demo auditor")
        expect(page).to_have_url(f"{demo.url}/ledger/")
        with page.expect_download(timeout=WITHIN_A_MINUTE) as download:
            page.evaluate("path => location.assign(path)", f"{assessment}revisions/1/record.pdf")

        assert "Outcome Contain" in pages(download.value.path().read_bytes())[0]
        assert "Traceback" not in demo.output
