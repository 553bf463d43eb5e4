"""Prompts and reworded tools, in a browser."""

from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect

from assessments.presenters.push import next_page
from tests import building
from tests.assessments.pushing import A, push_one, reworded
from tests.assessments.views.test_prompts import WITH_KEY


@pytest.fixture
def visit(page, live_server, client_of):
    def open_as(member, path):
        cookies = client_of(member).cookies.items()
        page.context.add_cookies([{"name": name, "value": one.value, "url": live_server.url} for name, one in cookies])
        page.goto(live_server.url + path)

    return open_as


def test_a_held_back_prompt_is_pinned_once_the_lead_says_that_it_is_no_secret(cast, page, visit):
    visit(cast.lead, reverse("requirement", args=[building.start(cast.lead).pk, 1]))
    card, file = page.locator("#prompts"), {"name": "worker.md", "mimeType": "text/plain", "buffer": WITH_KEY}
    card.get_by_label("Folder of the prompts").fill("prompts")
    card.get_by_label("Drop in prompt files").set_input_files(file)
    expect(card.get_by_role("alert")).to_contain_text("prompts/worker.md was held back")

    card.get_by_text("If a file is held back").click()
    card.get_by_label("is no secret").check()
    card.get_by_label("Drop in prompt files").set_input_files(file)
    expect(card.get_by_role("link", name="prompts/worker.md")).to_be_visible()


def test_a_pushed_rewording_is_submitted_in_two_presses_and_signed_with_no_tick(cast, page, visit):
    now = timezone.now()
    building.decide(cast, now=now - timedelta(hours=1), prompts=A, routine=True)
    runs = [building.benchmark_file(now), building.injection_file(now)]
    visit(cast.lead, next_page(push_one(cast, A, runs, now, tools=reworded())))
    page.get_by_role("button", name="Accept and save").click()
    page.get_by_role("button", name="Submit for review").click()
    expect(page.locator("#sign")).to_contain_text("Awaiting 1 signature")

    visit(cast.reviewer, page.evaluate("location.pathname"))
    expect(page.locator("#differences .diff .written")).to_have_text(["Search orders", "Search all orders"])
    page.get_by_label("Password").fill(cast.password)
    page.get_by_role("button", name="Approve: Deploy").click()
    expect(page.locator("#builds")).to_contain_text("Kept from an earlier decision")
