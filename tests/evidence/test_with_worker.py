"""The drop zone in Chromium, against a real server and worker."""

import json

from playwright.sync_api import expect

from evidence.pending_uploads import LARGE_BYTES
from tests import building
from tests.evidence.readers.test_secrets import KEY
from tests.running import PATIENCE, running

PASSWORD = "a long pass phrase 47"


def file(name, content):
    return {"name": name, "mimeType": "", "buffer": content.encode()}


def test_a_large_file_is_read_held_replaced_and_attached(page):
    page.set_default_timeout(PATIENCE * 1000)
    padding = " " * LARGE_BYTES
    with running() as server:
        page.goto(server.first_start_link)
        typed = {"team": "Team", "name": "Lead", "email": "lead@example.com", "new_password": PASSWORD}
        for name, text in (typed | {"again": PASSWORD}).items():
            page.locator(f"input[name={name}]").fill(text)
        page.get_by_role("button", name="Create the team").click()
        page.goto(f"{server.url}/assessments/new/")
        page.get_by_label("System", exact=True).fill(building.SYSTEM)
        page.get_by_label("Model id").fill(building.MODEL)
        page.get_by_role("button", name="Start the assessment").click()

        page.get_by_role("link", name="Drop in your files").click()
        page.get_by_label("Drop in the files").set_input_files(file("tools.json", f"{padding}\n{KEY}"))
        page.get_by_text("Line 2: an OpenAI").wait_for()
        page.get_by_label("Replace it").set_input_files(file("tools.json", json.dumps(building.tools_file()) + padding))
        page.get_by_role("button", name="Attach as ticked").click()
        page.get_by_role("link", name="Confirm the class and effects").first.click()

        page.get_by_label("Tick search_orders").click()
        page.get_by_label("Tick fetch_url").click(modifiers=["Shift"])
        expect(page.locator("[data-ticked]")).to_have_text("3 ticked")

        page.locator("#closed_set-files").set_input_files(file("refusals.log", f"refused{padding}"))
        page.locator("#question-closed_set").get_by_role("link", name="refusals.log").wait_for()
        assert list((server.data / "arrivals").iterdir()) == []
        assert not any(text in server.output for text in ("Traceback", KEY))
