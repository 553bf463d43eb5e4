"""What cannot be undone asks first."""

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from outbox import channels
from teams import tokens


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(
    ("path", "verb", "noun", "done"),
    [
        ("/inbox/settings/", "Remove", "channel", "Removed “Ours”"),
        ("/team/tokens/", "Revoke", "token", "no longer works"),
    ],
)
def test_removing_a_channel_or_token_asks_first(cast, client_of, live_server, page, vendor, path, verb, noun, done):
    channels.add(cast.admin, "webhook", "Ours", vendor.url("/hook"), timezone.now())
    tokens.create_token(cast.admin, "Ours", ["read"], 30, timezone.now())
    cookies = client_of(cast.admin).cookies.items()
    page.context.add_cookies([{"name": name, "value": item.value, "url": live_server.url} for name, item in cookies])
    page.goto(live_server.url + path)
    page.get_by_text(f"{verb} Ours").click()
    expect(page.get_by_text("for good")).to_be_visible()
    page.get_by_role("button", name=f"{verb} the {noun}").click()
    expect(page.get_by_role("status")).to_contain_text(done)
