from django.urls import reverse
from playwright.sync_api import expect

from tests import building
from tests.browser.test_effort import arrive  # noqa: F401


def test_a_search_keeps_the_tests_that_are_ticked(cast, page, live_server, arrive):  # noqa: F811
    assessment = building.start(cast.lead)
    report = building.attach(cast.lead, assessment, "closed_set", building.junit(*(f"test_{n:02}" for n in range(30))))
    arrive(cast.lead)
    page.goto(live_server.url + reverse("cases", args=[assessment.pk, "closed_set", report.pk]))
    page.get_by_label("test_03").check()
    page.get_by_label("Search the tests").fill("27")
    page.keyboard.press("Enter")
    expect(page.get_by_role("checkbox")).to_have_count(2)
    page.get_by_label("test_27").check()
    with page.expect_event("load"):
        page.get_by_role("button", name="Save").click()
    assert building.working_content(assessment).attached("closed_set")[0].cases == ["test_03", "test_27"]
