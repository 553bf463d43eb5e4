import pytest
from django.core.exceptions import PermissionDenied
from django.utils import timezone

from ledger.models import Entry
from teams import invitations, membership
from teams.models import Member, Role


def test_a_member_sees_only_their_own_team(cast, client_of):
    seen = client_of(cast.auditor).get("/team/").text
    assert "lead@example.com" in seen
    assert "outsider@example.com" not in seen


def test_only_a_teams_admins_see_its_invitations(cast, client_of):
    invitations.invite(cast.admin, "new@example.com", [Role.LEAD], timezone.now())
    assert "new@example.com" not in client_of(cast.auditor).get("/team/").text
    assert "new@example.com" in client_of(cast.admin).get("/team/").text
    assert "new@example.com" not in client_of(cast.outsider).get("/team/").text


def test_only_the_teams_own_admins_change_it(cast, client_of):
    invitation, _ = invitations.invite(cast.admin, "new@example.com", [Role.LEAD], timezone.now())
    person = f"/team/members/{cast.lead.pk}/"
    by_id = [person, f"{person}deactivate/", f"/team/invitations/{invitation.pk}/revoke/"]
    assert {client_of(cast.outsider).post(path).status_code for path in by_id} == {404}
    for member in (cast.lead, cast.reviewer, cast.auditor):
        for path in [*by_id, "/team/settings/", "/team/invitations/"]:
            response = client_of(member).post(path)
            assert response.status_code == 403
            assert "This needs the admin role." in response.text


def test_a_change_of_roles_is_recorded_and_announced(cast, client_of):
    client_of(cast.admin).post(f"/team/members/{cast.lead.pk}/", {"roles": ["lead", "reviewer"], "seen": "lead"})
    cast.lead.refresh_from_db()
    assert cast.lead.roles == ["lead", "reviewer"]
    assert Entry.objects.get().summary.endswith("from lead to lead, reviewer")
    assert "changed your roles" in cast.lead.notices.get().text


def test_a_stale_page_does_not_undo_a_deactivation_until_it_is_sent_again(cast, client_of):
    client, path = client_of(cast.admin), f"/team/members/{cast.lead.pk}/"
    client.post(f"{path}deactivate/")
    page = client.post(path, {"roles": "auditor", "seen": "lead"})
    assert "Lead is now deactivated" in page.text
    assert Member.acting(cast.lead.user_id) is None
    client.post(path, page.context["form"].data)
    assert Member.acting(cast.lead.user_id).roles == ["auditor"]


def test_deactivation_ends_access_at_once(cast, client_of):
    lead = client_of(cast.lead)
    client_of(cast.admin).post(f"/team/members/{cast.lead.pk}/deactivate/")
    assert lead.get("/inbox/").url == "/login/?next=/inbox/"
    assert Entry.objects.get().action == "member.deactivated"


def test_the_last_admin_stays(cast, client_of):
    client, path = client_of(cast.admin), f"/team/members/{cast.admin.pk}/"
    assert "last admin" in client.post(path, {"roles": "lead", "seen": "admin"}).text
    refused = client.post(f"{path}deactivate/", follow=True)
    assert "last admin" in refused.text
    assert refused.redirect_chain == [("/team/", 302)]
    assert Member.acting(cast.admin.user_id).is_admin


def test_two_admins_cannot_remove_each_other(cast):
    second = cast.join("Second admin", Role.ADMIN)
    as_loaded_earlier = Member.objects.get(pk=second.pk)
    membership.deactivate(cast.admin, second, timezone.now())
    with pytest.raises(PermissionDenied):
        membership.deactivate(as_loaded_earlier, cast.admin, timezone.now())


def test_a_quorum_is_at_least_one(cast, client_of):
    client = client_of(cast.admin)
    form = client.get("/team/").context["team_form"].initial
    assert "greater than or equal to 1" in client.post("/team/settings/", form | {"quorum": 0}).text
    assert not Entry.objects.exists()


def test_a_stale_form_does_not_undo_a_change_of_quorum(cast, client_of):
    client = client_of(cast.admin)
    form = client.get("/team/").context["team_form"].initial
    assert "Too few reviewers" in client.post("/team/settings/", form | {"quorum": 2}, follow=True).text
    assert "has just changed this" in client.post("/team/settings/", form | {"name": "Renamed"}).text
    assert Entry.objects.get().data == {"name": "Example team", "quorum": 2}


def test_the_team_page_does_not_query_for_each_person(cast, client_of, django_assert_max_num_queries):
    client = client_of(cast.admin)
    for number in range(20):
        cast.join(f"Lead {number}", Role.LEAD)
    with django_assert_max_num_queries(7):
        client.get("/team/")
