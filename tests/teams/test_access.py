import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone
from selectolax.lexbor import LexborHTMLParser

from ledger.models import Entry
from teams import invitations, membership, tokens
from teams.models import Invitation, Member, Role, Team, User
from tests import building

NEWCOMER = {"email": "new@example.com", "roles": "lead"}


@pytest.fixture
def second(cast):
    """The admin is also one of the other team, where they have been most lately."""
    return membership.add_member(cast.outsider.team, cast.admin.user, [Role.ADMIN], "A test", timezone.now())


def team_of(client):
    return client.get("/team/").context["member"].team.name


def test_a_second_invitation_adds_a_team_with_its_own_roles_and_a_switcher(cast, client_of):
    client = client_of(cast.lead)
    client.post(invitations.invite(cast.outsider, "lead@example.com", [Role.AUDITOR], timezone.now())[1])
    assert client.get("/team/").context["member"].roles == ["auditor"]
    for path in ("/team/", "/account/"):
        assert f'href="/?in_team={cast.team.pk}"' in client.get(path).text
    client.get(f"/?in_team={cast.team.pk}")
    assert client.get("/team/").context["member"].roles == ["lead"]


def test_only_an_admin_founds_another_team_and_only_so_many(cast, client_of, monkeypatch):
    client = client_of(cast.admin)
    assert client_of(cast.lead).post("/team/new/", {"name": "Mine"}).status_code == 403
    client.post("/team/new/", {"name": "Payments"})
    assert team_of(client) == "Payments"
    monkeypatch.setattr(membership, "MAX_TEAMS_PER_USER", 2)
    assert "the most that one person may" in client.post("/team/new/", {"name": "Third"}).text
    assert not Team.objects.filter(name="Third").exists()


def test_a_link_into_another_of_ones_teams_switches_to_it(cast, second, client_of):
    client, path = client_of(cast.admin), building.submit(cast.lead, building.build(cast.lead)).get_absolute_url()
    assert client.get(path, headers={"HX-Request": "true"}).status_code == 200
    assert client.get("/team/members/999999/").status_code == 404
    assert team_of(client) == "Other team"
    assert building.SYSTEM in client.get(path).text
    assert team_of(client) == "Example team"


def test_a_link_takes_the_roles_of_the_team_that_it_leads_to(cast, client_of):
    membership.add_member(cast.outsider.team, cast.auditor.user, [Role.ADMIN], "A test", timezone.now())
    client = client_of(cast.auditor)
    assert client.get(f"/team/members/{cast.lead.pk}/").status_code == 403
    assert client.post("/team/invitations/", NEWCOMER | {"in_team": cast.team.pk}).status_code == 403


def test_a_form_lands_in_the_team_that_it_was_drawn_for(cast, second, client_of):
    client = client_of(cast.admin)
    form = LexborHTMLParser(client.get("/team/").text).css_first("form[action^='/team/invitations/?']")
    hidden = {field.attributes["name"]: field.attributes["value"] for field in form.css("input[type=hidden]")}
    client.get(f"/?in_team={cast.team.pk}")  # in another tab
    client.post("/team/invitations/", hidden | NEWCOMER)
    assert Invitation.objects.get().team == second.team

    membership.deactivate(cast.outsider, second, timezone.now())
    assert client.post("/team/invitations/", hidden | NEWCOMER).status_code == 403
    assert not cast.team.invitations.exists()


@pytest.mark.parametrize("named", ["", "x", "9" * 30, None])
def test_naming_a_team_does_not_let_one_in(cast, client_of, named):
    named = cast.outsider.team_id if named is None else named
    assert client_of(cast.admin).get("/team/", {"in_team": named}).status_code == 403


def test_a_page_still_costs_two_queries(cast, second, client_of, django_assert_max_num_queries):
    client = client_of(cast.admin)
    with django_assert_max_num_queries(2):
        assert "Other team" in client.get("/team/new/").text


def test_tokens_and_deactivation_are_each_teams_own(cast, second, client_of, client):
    now, browser, path = timezone.now(), client_of(cast.admin), f"/team/members/{cast.outsider.pk}/"
    building.decide(cast)
    ours, theirs = (tokens.create_token(member, "Pipeline", ["read"], 30, now)[1] for member in (cast.admin, second))

    def decisions(secret):
        return client.get("/api/v1/decisions", headers={"Authorization": f"Bearer {secret}"})

    assert [len(decisions(secret).json()["items"]) for secret in (ours, theirs)] == [1, 0]
    assert browser.get(path).status_code == 200
    membership.deactivate(cast.outsider, second, now)
    assert [decisions(secret).status_code for secret in (ours, theirs)] == [200, 401]
    assert (browser.get(path).status_code, team_of(browser)) == (404, "Example team")
    assert "Other team" not in browser.get("/account/").text


def test_a_change_to_an_account_is_in_each_teams_ledger(cast, second, client_of):
    client_of(cast.admin).post("/account/", {"name": "Renamed"})
    assert {entry.team_id for entry in Entry.objects.filter(action="member.renamed")} == {cast.team.pk, second.team_id}


def test_the_operator_must_say_which_team_gets_an_admin(cast):
    other = membership.add_member(cast.outsider.team, cast.lead.user, [Role.LEAD], "A test", timezone.now())
    with pytest.raises(CommandError, match=f"--team {other.team_id} for Other team"):
        call_command("recover", "lead@example.com", "--admin")
    call_command("recover", "lead@example.com", "--admin", "--team", other.team_id)
    assert Member.objects.get(user=cast.lead.user, is_admin=True) == other


def test_the_current_team_is_the_one_entered_last_and_in_a_tie_the_one_joined_first(cast, second):
    assert Member.of(second.user_id) == [second, cast.admin]
    Member.objects.update(entered_at=timezone.now())
    assert Member.of(second.user_id) == [cast.admin, second]


def test_closing_an_account_ends_its_sessions(cast, client_of):
    client = client_of(cast.lead)
    User.objects.filter(pk=cast.lead.user_id).update(is_active=False)
    assert client.get("/team/").url == "/login/?next=/team/"
