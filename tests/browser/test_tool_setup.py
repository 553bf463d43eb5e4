"""The form that sets up tools, beside the table that saves as it is edited."""

from django.urls import reverse
from playwright.sync_api import expect

from tests import building
from tests.assessments.clerk import import_lists, tool, tool_gaps


def test_the_form_follows_an_edit_in_the_table_and_keeps_what_was_typed(cast, page, live_server, client_of):
    assessment = building.start(cast.lead)
    import_lists(cast.lead, assessment)
    cookies = client_of(cast.lead).cookies.items()
    page.context.add_cookies([{"name": name, "value": item.value, "url": live_server.url} for name, item in cookies])
    page.goto(live_server.url + reverse("requirement", args=[assessment.pk, 2]))
    form = page.locator("#tool-setup")

    form.get_by_label("14 tools run as").fill("documents-writer")
    form.get_by_label("3 tools run as").fill("shop-agent")
    form.get_by_label("refuses unknown keys").check()
    form.get_by_label("caps every call").fill("65536")
    form.get_by_label("calls a day").fill("5")
    page.get_by_label("Class of move_file").select_option("forbidden")
    expect(form).not_to_contain_text("move_file")
    form.get_by_role("button", name="Accept and save").click()

    expect(page.locator("main")).to_contain_text("Set up 16 tools")
    assert (tool_gaps(assessment), tool(assessment, "move_file").access) == (set(), "forbidden")
