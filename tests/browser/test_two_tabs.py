"""Two tabs, each in its own team."""

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from teams import membership
from teams.models import Role
from tests import building

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def first(cast, client_of, live_server, page):
    building.start(cast.lead, system="Alpha agent")
    building.start(cast.lead, system="Alpha helper")
    building.start(cast.outsider, system="Beta agent")
    cookies = client_of(cast.lead).cookies.items()
    page.context.add_cookies([{"name": name, "value": item.value, "url": live_server.url} for name, item in cookies])
    return page


def join_beta(cast):
    membership.add_member(cast.outsider.team, cast.lead.user, [Role.LEAD], "A test", timezone.now())
    cast.lead.enter(timezone.now())


def switch_in_another_tab(first, live_server):
    second = first.context.new_page()
    second.goto(f"{live_server.url}/account/")
    second.get_by_role("link", name="Switch to Other team").click()
    expect(second.locator("main")).to_contain_text("Beta agent")
    return second


@pytest.mark.parametrize("joined_meanwhile", [False, True])
def test_searching_reloading_and_links_stay_in_the_tabs_team(cast, first, live_server, joined_meanwhile):
    if not joined_meanwhile:
        join_beta(cast)
    first.goto(live_server.url)
    if joined_meanwhile:
        join_beta(cast)
    second = switch_in_another_tab(first, live_server)

    first.get_by_label("Search systems and models").fill("agent")
    expect(first.locator("#found")).not_to_contain_text("Alpha helper")
    expect(first.locator("#found")).to_contain_text("Alpha agent")
    for step in (
        first.get_by_role("link", name="Evidence", exact=True).click,
        first.get_by_role("link", name="Ledger", exact=True).click,
        lambda: first.get_by_role("searchbox").press("Enter"),
        first.reload,
    ):
        second.reload()
        expect(second.locator(".who")).to_contain_text("Other team")
        with first.expect_navigation():
            step()
        expect(first.locator(".who")).to_contain_text("Example team")
    expect(first.locator("main")).not_to_contain_text("Beta agent")


def test_a_typed_address_keeps_its_team_on_reload(cast, first, live_server):
    join_beta(cast)
    first.goto(live_server.url)
    switch_in_another_tab(first, live_server)
    first.reload()
    expect(first.locator("main")).to_contain_text("Alpha agent")
