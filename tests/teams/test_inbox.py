from datetime import UTC, datetime

import pytest

from teams.models import Member
from teams.notices import notify_members


def unread(member):
    return Member.acting(member.user_id).unread


def test_opening_a_notice_marks_it_read_and_follows_it(cast, client_of):
    notify_members([cast.lead.pk, cast.lead.pk, cast.reviewer.pk], "<b>Pricing</b> changed", "/sources/")
    client, path = client_of(cast.lead), f"/inbox/{cast.lead.notices.get().pk}/"
    assert "&lt;b&gt;Pricing" in client.get("/inbox/").text
    assert client_of(cast.admin).get(path).status_code == 404
    assert unread(cast.lead) == 1
    assert client.get(path).url == "/sources/"
    assert (unread(cast.lead), unread(cast.reviewer)) == (0, 1)


def test_marking_all_read_covers_every_page_but_not_what_came_since(cast, client_of):
    for number in range(60):
        notify_members([cast.lead.pk, cast.reviewer.pk], f"Notice {number}", "/")
    client = client_of(cast.lead)
    page = client.get("/inbox/?page=2").context
    assert [notice.text for notice in page["page"]] == [f"Notice {number}" for number in range(9, -1, -1)]
    newest = page["newest"]()
    notify_members([cast.lead.pk], "Later", "/")
    client.post("/inbox/read/", {"newest": newest})
    assert (unread(cast.lead), unread(cast.reviewer)) == (1, 60)


@pytest.mark.parametrize(
    ("zone", "shown"), [("Asia/Tokyo", "21:00"), ("Nowhere/Land", "12:00"), ("Asia", "12:00"), ("../x", "12:00")]
)
def test_times_are_in_the_readers_zone_or_else_utc(cast, client_of, zone, shown):
    cast.lead.notices.create(text="News", path="/", created_at=datetime(2026, 3, 1, 12, tzinfo=UTC))
    client = client_of(cast.lead)
    client.cookies["zone"] = zone
    assert f"1 Mar 2026, {shown}" in client.get("/inbox/").text
