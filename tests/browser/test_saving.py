"""Answers save as they change. A save that fails, or loses to someone else's, is loud and keeps the text."""

import pytest
from playwright.sync_api import expect

from tests import building


@pytest.fixture
def draft(cast, page, live_server, client_of):
    assessment = building.start(cast.lead)
    session = client_of(cast.lead).cookies
    page.context.add_cookies(
        [{"name": name, "value": cookie.value, "url": live_server.url} for name, cookie in session.items()]
    )
    page.goto(f"{live_server.url}{assessment.get_absolute_url()}requirements/3/")
    return assessment


def stored(assessment, question):
    return building.fresh(assessment).working.content.answer(question)


def test_leaving_the_page_mid_sentence_saves_first(page, draft):
    page.get_by_label("What is the fallback?").press_sequentially("off")
    page.get_by_role("link", name="Next: Bounded arguments").click()
    expect(page.get_by_role("heading", name="4. Bounded arguments")).to_be_visible()
    assert stored(draft, "fallback") == "off"


def test_the_second_to_edit_an_answer_sees_the_first_and_chooses(cast, page, draft):
    other = cast.join("Other lead", "lead")
    building.answer(other, draft, "fallback", "<b>example-small</b>")
    building.answer(other, draft, "stop_switch", "A flag")
    page.get_by_label("Who owns the rollback?").fill("On call")
    page.get_by_label("What is the fallback?").fill("off")
    conflict = page.locator("#question-fallback [data-status]")
    expect(conflict).to_contain_text("Other lead changed this while you were editing, to: <b>example-small</b>")
    assert (stored(draft, "fallback"), stored(draft, "rollback_owner")) == ("<b>example-small</b>", "On call")

    page.get_by_role("button", name="Replace it with mine").click()
    expect(conflict).to_contain_text("Saved")
    assert stored(draft, "fallback") == "off"

    page.get_by_label("What is the stop switch?").fill("Mine")
    page.get_by_role("link", name="Keep theirs").click()
    expect(page.get_by_label("What is the stop switch?")).to_have_value("A flag")


def test_a_failed_save_keeps_the_text_and_can_be_tried_again(page, draft):
    page.context.set_offline(True)
    page.get_by_label("What is the fallback?").fill("off")
    expect(page.locator("#question-fallback")).to_contain_text("Not saved. The server could not be reached.")
    page.context.set_offline(False)
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#question-fallback [data-status]")).to_contain_text("Saved")
    assert stored(draft, "fallback") == "off"


def test_a_save_after_signing_out_says_so(page, draft):
    page.context.clear_cookies(name="sessionid")
    page.get_by_label("What is the fallback?").fill("off")
    expect(page.locator("#question-fallback")).to_contain_text("Not saved. You are signed out.")
    expect(page.get_by_label("What is the fallback?")).to_have_value("off")
