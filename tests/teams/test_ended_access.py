"""Access that was ended stays ended."""

from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.auth.tokens import default_token_generator
from django.core.management import call_command
from django.test import Client
from django.utils import timezone

from ledger.models import Entry
from teams import accounts, invitations, membership
from teams.links import hash_token
from teams.models import Invitation, Member, Role, User

NEW_PASSWORD = {"new_password": "plums in the icebox", "again": "plums in the icebox"}


def deactivate(cast, member):
    membership.deactivate(cast.admin, member, timezone.now())


def set_roles(cast, member, *roles):
    member.refresh_from_db()
    membership.change_roles(cast.admin, member, roles, membership.describe_member(member), timezone.now())


def invite(admin, email):
    return invitations.invite(admin, email, [Role.LEAD], timezone.now())[1]


def sign_in(cast, email="lead@example.com"):
    client = Client()
    client.post("/login/", {"login": email, "password": cast.password})
    return client


def released_session(user):
    """A client whose session holds only what the released version stored."""
    client = Client()
    session = client.session
    session["_auth_user_id"], session["_auth_user_backend"] = str(user.pk), "teams.login.Backend"
    session["_auth_user_hash"] = AbstractBaseUser.get_session_auth_hash(user)
    session.save()
    return client


def upgrade():
    import_module("teams.migrations.0003_end_earlier_access").end_earlier_access(apps, None)


@pytest.fixture
def elsewhere(cast):
    return membership.add_member(cast.outsider.team, cast.lead.user, [Role.LEAD], "A test", timezone.now())


def test_reactivating_a_member_does_not_revive_their_sessions(cast):
    old = sign_in(cast)
    deactivate(cast, cast.lead)
    set_roles(cast, cast.lead, Role.LEAD)
    assert old.get("/team/").url == "/login/?next=/team/"
    assert sign_in(cast).get("/team/").status_code == 200


def test_a_session_that_lost_its_only_team_does_not_get_the_next_one(cast):
    old = sign_in(cast)
    deactivate(cast, cast.lead)
    membership.add_member(cast.outsider.team, cast.lead.user, [Role.LEAD], "A test", timezone.now())
    assert old.get("/team/").url == "/login/?next=/team/"


@pytest.mark.parametrize("released", [False, True])
def test_an_old_session_keeps_another_team_and_never_regains_the_one_it_left(cast, elsewhere, released):
    old, here = released_session(cast.lead.user) if released else sign_in(cast), {"in_team": cast.team.pk}
    notice = cast.lead.notices.create(text="News", path="/")
    assert old.get("/team/", here).status_code == 200
    deactivate(cast, cast.lead)
    set_roles(cast, cast.lead, Role.LEAD)
    assert "Example team" not in old.get("/team/").text
    assert old.get("/team/").context["member"] == elsewhere
    assert "sign in again" in old.get("/team/", here).text
    assert old.post("/inbox/read/", here).status_code == 403
    assert old.get(f"/inbox/{notice.pk}/").status_code == 404
    assert sign_in(cast).get("/team/", here).context["member"] == cast.lead


def test_an_old_session_does_not_regain_a_team_by_accepting_an_invitation(cast, elsewhere):
    old = sign_in(cast)
    deactivate(cast, cast.lead)
    assert old.post(invite(cast.admin, "lead@example.com"), follow=True).status_code == 403


def test_signing_in_afresh_to_accept_an_invitation_lets_a_former_member_back_in(cast):
    deactivate(cast, cast.lead)
    page = sign_in(cast).post(invite(cast.admin, "lead@example.com"), follow=True)
    assert page.context["member"] == cast.lead


def test_an_admin_who_deactivates_themselves_lands_in_their_other_team(cast, client_of):
    leaver = membership.add_member(cast.team, cast.outsider.user, [Role.ADMIN], "A test", timezone.now())
    page = client_of(leaver).post(f"/team/members/{leaver.pk}/deactivate/", follow=True)
    assert (page.status_code, page.context["member"]) == (200, cast.outsider)


def test_the_upgrade_keeps_sessions_and_recovery_links_of_active_members(cast):
    old, user = released_session(cast.lead.user), cast.lead.user
    link = f"/recover/{user.pk}.{default_token_generator.make_token(user)}/"
    upgrade()
    assert (old.get("/team/").status_code, Client().get(link).status_code) == (200, 200)


def test_the_upgrade_ends_the_sessions_of_members_who_were_already_deactivated(cast):
    old = released_session(cast.lead.user)
    Member.objects.filter(pk=cast.lead.pk).update(is_active=False, is_lead=False)
    upgrade()
    set_roles(cast, cast.lead, Role.LEAD)
    assert old.get("/team/").status_code == 302


def test_the_upgrade_ends_only_the_invitations_that_would_undo_a_removal(cast):
    deactivate(cast, cast.lead)
    deactivate(cast, cast.auditor)
    made = {
        "new": (cast.admin, -1),
        "by-a-former-admin": (cast.reviewer, -1),
        "reviewer": (cast.admin, -1),
        "lead": (cast.admin, -1),
        "auditor": (cast.admin, 1),
    }
    for name, (maker, minutes) in made.items():
        expiry = timezone.now() + invitations.LIFETIME + timedelta(minutes=minutes)
        cast.team.invitations.create(
            email=f"{name}@example.com",
            roles=["lead"],
            invited_by=maker,
            token_hash=hash_token(name),
            expires_at=expiry,
        )
    upgrade()
    assert {invitation.email for invitation in Invitation.objects.all()} == {"new@example.com", "auditor@example.com"}


def test_reactivating_a_member_does_not_revive_a_recovery_link(cast):
    link = accounts.make_recovery_link(cast.lead.user, timezone.now())
    deactivate(cast, cast.lead)
    set_roles(cast, cast.lead, Role.LEAD)
    assert Client().get(link).status_code == 404


@pytest.mark.parametrize("by_operator", [False, True])
def test_a_deactivated_member_cannot_return_through_a_leftover_invitation(cast, by_operator):
    deactivate(cast, cast.lead)
    link = invite(cast.admin, "lead@example.com")
    if by_operator:
        membership.make_admin(cast.lead, timezone.now())
    else:
        set_roles(cast, cast.lead, Role.LEAD)
    deactivate(cast, cast.lead)
    assert sign_in(cast).post(link).status_code == 404


def test_a_demoted_admins_invitations_do_not_revive(cast):
    second = cast.join("Second", Role.ADMIN)
    link, kept = invite(second, "new@example.com"), invite(cast.admin, "other@example.com")
    set_roles(cast, second, Role.LEAD)
    set_roles(cast, second, Role.ADMIN)
    assert (Client().get(link).status_code, Client().get(kept).status_code) == (404, 200)


def test_the_admins_and_the_ledger_hear_of_a_demoted_admins_invitations(cast):
    second = cast.join("Second", Role.ADMIN)
    invite(second, "new@example.com")
    set_roles(cast, second, Role.LEAD)
    assert cast.admin.notices.get().text.endswith("their invitations no longer work: new@example.com.")
    assert "new@example.com: Second is no longer an admin" in Entry.objects.get(action="invitation.revoked").summary


def test_someone_deactivated_here_and_invited_elsewhere_can_reset_their_password_and_join(cast, mailoutbox):
    deactivate(cast, cast.lead)
    invitation, client = invite(cast.outsider, "lead@example.com"), Client()
    accounts.mail_recovery_link("lead@example.com")
    client.post(next(word for word in mailoutbox[0].body.split() if "/recover/" in word), NEW_PASSWORD)
    assert client.post(invitation, follow=True).context["member"].team == cast.outsider.team
    assert User.objects.get(pk=cast.lead.user_id).check_password(NEW_PASSWORD["again"])


def test_the_operator_can_recover_someone_who_is_only_invited_and_a_ledger_shows_it(cast):
    deactivate(cast, cast.lead)
    invite(cast.outsider, "lead@example.com")
    assert Client().get(call_command("recover", "lead@example.com")).status_code == 200
    assert Entry.objects.get(action="member.recovery_offered").team_id == cast.team.pk
