"""What the job costs a person: few clicks for a harmless change, and no pointer at all for those who use none."""

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from records.pdf import store
from tests import building
from tests.assessments.story import DEARER, change, states

MAX_TABS = 150
RING = """(element) => [element, element.closest("label")].some(
    (node) => node && getComputedStyle(node).outlineStyle !== "none" && getComputedStyle(node).opacity !== "0")"""
COUNT_CLICKS = "addEventListener('pointerdown', () => sessionStorage.clicks = Number(sessionStorage.clicks ?? 0) + 1)"


@pytest.fixture
def arrive(page, live_server, client_of):
    """Open the list of decisions as that member."""

    def as_member(member):
        cookies = client_of(member).cookies.items()
        page.context.add_cookies(
            [{"name": name, "value": cookie.value, "url": live_server.url} for name, cookie in cookies]
        )
        page.goto(live_server.url)
        page.evaluate("sessionStorage.clear()")

    return as_member


def clicks(page):
    return int(page.evaluate("sessionStorage.clicks"))


def type_into(page, label, text):
    page.get_by_label(label).click()
    page.keyboard.type(text)


def tab_to(page, target):
    """Press Tab until `target` has the focus, which must show."""
    page.wait_for_load_state()
    element = target.element_handle()
    for _ in range(MAX_TABS):
        if element.evaluate("(element) => element === document.activeElement"):
            assert element.evaluate(RING), f"The focus does not show on {target}."
            return
        page.keyboard.press("Tab")
    pytest.fail(f"Tab never reaches {target}.")


def follow(page, role, name):
    tab_to(page, page.get_by_role(role, name=name).first)
    with page.expect_event("load"):
        page.keyboard.press("Enter")


def test_a_harmless_reopening_takes_the_lead_four_clicks_and_the_reviewer_three(cast, page, arrive):
    assessment = building.decide(cast).assessment
    change(cast, "pricing", DEARER, timezone.now())
    page.add_init_script(COUNT_CLICKS)

    arrive(cast.lead)
    page.get_by_role("link", name=building.SYSTEM).first.click()
    type_into(page, "still hold?", "Still within the limit.")
    page.get_by_role("button", name="Confirm and continue").click()
    page.get_by_role("button", name="Submit for review").click()
    expect(page.locator("#sign")).to_contain_text("Awaiting 1 signature")
    assert clicks(page) <= 4

    page.set_viewport_size({"width": 390, "height": 844})
    arrive(cast.reviewer)
    page.get_by_role("link", name=building.SYSTEM).first.click()
    type_into(page, "Your password", cast.password)
    page.get_by_role("button", name="Approve: Deploy").click()
    expect(page.locator("main")).to_contain_text("In force Deploy until")
    assert clicks(page) <= 3
    assert states(assessment) == ["superseded", "in_force"]


def test_answer_attach_submit_sign_and_download_by_keyboard(cast, page, arrive):
    assessment = building.build(cast.lead, drill=None)
    page.on("filechooser", lambda _: None)  # Playwright starts to listen in the background, and a key can outrun it
    arrive(cast.lead)
    follow(page, "link", building.SYSTEM)
    follow(page, "link", "Rehearsed rollback")

    fallback = page.get_by_label("What is the fallback?")
    tab_to(page, fallback)
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type("off")
    expect(page.locator("#question-fallback [data-status]")).to_contain_text("Saved")
    expect(fallback).to_be_focused()

    tab_to(page, page.locator("#drill-files"))
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Space")
    drill = building.as_file(building.drill_file(timezone.now())).read()
    with page.expect_event("load"):
        chooser.value.set_files({"name": "drill.json", "mimeType": "", "buffer": drill})

    follow(page, "link", "Check and submit")
    tab_to(page, page.get_by_label("Rationale"))
    page.keyboard.type("It does the job.")
    follow(page, "button", "Submit for review")

    arrive(cast.reviewer)
    follow(page, "link", building.SYSTEM)
    tab_to(page, page.get_by_label("Your password"))
    page.keyboard.type(cast.password)
    follow(page, "button", "Approve: Deploy")

    store.store_record(building.fresh(assessment).decision.pk, timezone.now())
    tab_to(page, page.get_by_role("link", name="Download signed record"))
    with page.expect_download() as download:
        page.keyboard.press("Enter")
    assert download.value.path().read_bytes().startswith(b"%PDF")
