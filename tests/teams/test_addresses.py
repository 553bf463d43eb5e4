"""A page shows one team, whatever another tab does."""

import re
from urllib.parse import parse_qs, urlsplit

import pytest
from django.test import Client
from django.utils import timezone
from selectolax.lexbor import LexborHTMLParser

from teams import membership
from teams.addresses import with_team
from teams.models import Notice, Role
from tests import building
from tests.test_routes import NEED_A_PDF, ROUTES, world  # noqa: F401


def join_other_team(cast, member):
    """The other team becomes the one that they entered last."""
    return membership.add_member(cast.outsider.team, member.user, list(Role), "A test", timezone.now())


def unnamed_requests(html, team_id):
    """Each request that the page offers to make to this server, but not for this team."""
    for node in LexborHTMLParser(html).css("body *"):
        for name, address in node.attributes.items():
            is_ours = re.match(r"\?|/(?!static/)[\w?]|/$", address or "") and name not in ("value", "data-progress")
            is_named = is_ours and parse_qs(urlsplit(address).query).get("in_team") == [str(team_id)]
            if is_ours and not is_named and not node.text().startswith("Switch"):
                yield f"{name}={address}"
        posts_to_address = node.attributes.get("method") == "post" and "action" in node.attributes
        if (
            node.tag == "form"
            and not posts_to_address
            and not node.css_first(f"input[name=in_team][value='{team_id}']")
        ):
            yield node.html[:100]


@pytest.mark.parametrize("role", ["admin", "lead", "reviewer"])
def test_every_link_form_and_redirect_of_every_page_names_its_team(cast, client_of, world, role):  # noqa: F811
    member = getattr(cast, role)
    other, client = join_other_team(cast, member), client_of(member)
    names = [name for name, (_, readers, _) in ROUTES.items() if role in (readers or ()) and name not in NEED_A_PDF]
    waiting = [with_team(world.url(name, member), cast.team.pk) for name in names]
    visited, faults = set(), {}
    while waiting:
        address = waiting.pop()
        if (path := urlsplit(address).path) in visited or "preview" in path or path.startswith("/api/"):
            continue
        visited.add(path)
        other.enter(timezone.now())  # in another tab
        response = client.get(address)
        if "Location" in response:
            assert f"in_team={cast.team.pk}" in response["Location"], address
        elif response["Content-Type"].startswith("text/html") and response.content:
            assert response.context["member"] == member, address
            faults[address] = list(unnamed_requests(response.text, cast.team.pk))
            links = LexborHTMLParser(response.text).css(f"a[href^='/'][href*='in_team={cast.team.pk}']")
            waiting += [link.attributes["href"] for link in links]
    assert len(faults) > 35
    assert {address: found for address, found in faults.items() if found} == {}


@pytest.mark.parametrize(
    ("address", "named"),
    [
        ("/", "/?in_team=7"),
        ("?", "?in_team=7"),
        ("/ledger/?q=a#top", "/ledger/?q=a&in_team=7#top"),
        ("/login/?next=/%3Fin_team%3D2", "/login/?next=/%3Fin_team%3D2&in_team=7"),
    ],
)
def test_the_team_joins_an_addresss_query(address, named):
    assert with_team(address, 7) == named


@pytest.mark.parametrize("address", ["", "#top", "/?in_team=2", "//example.com/", "https://example.com/", "/static/a"])
def test_an_address_that_needs_no_team_is_left_alone(address):
    assert with_team(address, 7) == address


def test_someone_with_one_team_gets_plain_addresses(cast, client_of):
    assert "in_team=" not in client_of(cast.lead).get("/team/").text


def test_text_that_looks_like_a_link_is_not_changed(cast, client_of):
    join_other_team(cast, cast.lead).notices.create(text='<form> href="/x"', path="/")
    assert "<strong>&lt;form&gt; href=&quot;/x&quot;</strong>" in client_of(cast.lead).get("/inbox/").text


def test_a_page_drawn_before_a_second_team_stays_in_the_first(cast, client_of):
    join_other_team(cast, cast.lead)
    page = client_of(cast.lead).get("/ledger/", headers={"Referer": "http://testserver/"})
    assert page.context["member"] == cast.lead


def test_a_scripts_request_is_for_the_team_of_its_page(cast, client_of):
    other = join_other_team(cast, cast.lead)
    cast.lead.enter(timezone.now())
    page = client_of(cast.lead).get("/ledger/", headers={"Referer": f"http://testserver/?in_team={other.team_id}"})
    assert page.context["member"] == other


@pytest.mark.parametrize("referrer", ["", "https://mail.example.com/?in_team=1", "http://["])
def test_a_plain_address_from_elsewhere_opens_in_the_team_last_used(cast, client_of, referrer):
    other = join_other_team(cast, cast.lead)
    assert client_of(cast.lead).get("/ledger/", headers={"Referer": referrer}).context["member"] == other


def test_a_link_keeps_its_team_through_signing_in(cast):
    join_other_team(cast, cast.lead)
    client = Client()
    login = client.get(f"/ledger/?in_team={cast.team.pk}").url
    page = client.post(login, {"login": "lead@example.com", "password": cast.password}, follow=True)
    assert page.context["member"] == cast.lead


def test_a_plain_link_from_a_record_finds_its_team_after_signing_in(cast):
    path = building.start(cast.lead).get_absolute_url()
    join_other_team(cast, cast.lead)
    client = Client()
    page = client.post(client.get(path).url, {"login": "lead@example.com", "password": cast.password}, follow=True)
    assert (page.status_code, page.context["member"]) == (200, cast.lead)


def test_a_stored_path_does_not_depend_on_who_made_it(cast, client_of):
    join_other_team(cast, cast.admin)
    form = {"roles": "auditor", "seen": "lead", "in_team": cast.team.pk}
    client_of(cast.admin).post(f"/team/members/{cast.lead.pk}/?in_team={cast.team.pk}", form)
    assert Notice.objects.get().path == "/team/"
