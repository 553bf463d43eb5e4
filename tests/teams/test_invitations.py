"""The first start, and invitations."""

import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.test import Client
from django.utils import timezone

from fieldkit.errors import UserError
from ledger.models import Entry
from teams import invitations, membership
from teams.models import FirstStart, Invitation, Member, Role, Team, User
from teams.setup import first_start_link

PERSON = {"name": "Newcomer", "new_password": "plums in the icebox", "again": "plums in the icebox"}
FOUNDER = PERSON | {"team": "Platform", "email": "Founder@Example.com"}


def post_together(link, forms):
    def post(form):
        try:
            return Client().post(link, form).status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(len(forms)) as pool:
        return sorted(pool.map(post, forms))


def invite(cast, email="new@example.com", days_ago=0):
    return invitations.invite(cast.admin, email, [Role.REVIEWER], timezone.now() - timedelta(days=days_ago))[1]


def test_the_first_link_creates_the_team_and_signs_in_someone_who_can_do_the_whole_job(db, client):
    assert "Nobody has an account yet" in client.get("/login/").text
    link = first_start_link()
    assert link.split("/")[-2] not in FirstStart.objects.get().token_hash
    assert client.post(link, FOUNDER).url == "/"
    member = Member.objects.get()
    assert (member.user.email, member.roles) == ("founder@example.com", ["admin", "lead", "reviewer"])
    assert "Platform" in client.get("/team/").text
    assert [entry.action for entry in Entry.objects.order_by("sequence")] == ["team.founded", "member.added"]
    assert Client().get(link).status_code == 404
    assert first_start_link() is None


def test_a_newer_first_link_replaces_the_last(db, client):
    old, new = first_start_link(), call_command("first_start")
    assert client.post(old, FOUNDER).status_code == 404
    assert client.get(new).status_code == 200


@pytest.mark.parametrize(
    ("password", "again", "reason"),
    [
        ("short one", "short one", "too short"),
        ("qwerty123456", "qwerty123456", "too common"),
        ("founder@example.com", "founder@example.com", "too similar"),
        ("plums in the icebox", "pears in the icebox", "differ"),
    ],
)
def test_a_poor_password_is_explained_and_spends_neither_the_link_nor_the_input(db, client, password, again, reason):
    link = first_start_link()
    page = client.post(link, FOUNDER | {"new_password": password, "again": again}).text
    assert reason in page
    assert 'value="Platform"' in page
    assert client.post(link, FOUNDER).status_code == 302


def test_racing_uses_of_the_first_link_make_one_team(transactional_db):
    forms = [FOUNDER | {"email": f"founder{n}@example.com"} for n in range(4)]
    assert post_together(first_start_link(), forms) == [302, 404, 404, 404]
    assert (Team.objects.count(), User.objects.count()) == (1, 1)


def test_the_commands_say_what_to_do_instead(cast):
    with pytest.raises(CommandError, match="first_start"):
        call_command("createsuperuser")
    with pytest.raises(CommandError, match="recover EMAIL"):
        call_command("changepassword", "lead@example.com")
    with pytest.raises(CommandError, match="already set up"):
        call_command("first_start")


def test_an_invitation_works_once_without_mail(cast, client_of, client, mailoutbox):
    page = client_of(cast.admin).post("/team/invitations/", {"email": "New@example.com", "roles": ["lead", "auditor"]})
    link = page.context["link"]
    assert f'data-copy="{link}"' in page.text
    assert link.split("/")[-2] not in str([*Invitation.objects.values(), *Entry.objects.values()])
    assert client.post(link, PERSON | {"email": "other@example.com", "roles": "admin"}).url == "/"
    assert cast.team.members.get(user__email="new@example.com").roles == ["lead", "auditor"]
    assert client.get("/team/").status_code == 200
    assert Client().get(link).status_code == 404
    assert cast.admin.notices.get().text == "Newcomer joined as lead, auditor."
    assert not mailoutbox


def test_an_invitation_revoked_while_it_is_being_accepted_gives_the_dead_link_page(cast, client):
    link = invite(cast)

    def revoke_before_the_lock(execute, sql, *arguments):
        if sql.startswith('SELECT "teams_team"'):
            Invitation.objects.all().delete()
        return execute(sql, *arguments)

    with connection.execute_wrapper(revoke_before_the_lock):
        assert client.post(link, PERSON).status_code == 404


def test_racing_uses_of_an_invitation_make_one_member(transactional_db, cast):
    assert post_together(invite(cast), [PERSON] * 4).count(302) == 1
    assert Entry.objects.filter(action="member.added").count() == 1


def test_the_link_is_mailed_when_mail_is_set_up(cast, client_of, settings, mailoutbox):
    settings.SENDS_MAIL = True
    page = client_of(cast.admin).post("/team/invitations/", {"email": "new@example.com", "roles": "lead"})
    assert mailoutbox[0].to == ["new@example.com"]
    assert page.context["link"] in mailoutbox[0].body


def test_a_mail_failure_loses_nothing(cast, client_of, client, settings):
    settings.SENDS_MAIL, settings.EMAIL_BACKEND = True, "django.core.mail.backends.smtp.EmailBackend"
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        settings.EMAIL_HOST, settings.EMAIL_PORT = deaf.getsockname()
        page = client_of(cast.admin).post("/team/invitations/", {"email": "new@example.com", "roles": "lead"})
    assert "could not be sent" in page.text
    assert client.post(page.context["link"], PERSON).url == "/"


def test_expired_replaced_and_revoked_links_are_dead(cast, client_of, client):
    expired, replaced, revoked = invite(cast, "old@example.com", days_ago=8), invite(cast), invite(cast)
    assert [client.get(link).status_code for link in (expired, replaced, revoked)] == [404, 404, 200]
    client_of(cast.admin).post(f"/team/invitations/{Invitation.objects.get(email='new@example.com').pk}/revoke/")
    assert client.post(revoked, PERSON).status_code == 404


def test_a_removed_admins_links_are_dead(cast, client):
    link = invite(cast)
    membership.deactivate(cast.join("Second admin", Role.ADMIN), cast.admin, timezone.now())
    assert client.post(link, PERSON).status_code == 404


def test_a_member_is_not_invited_twice(cast):
    with pytest.raises(UserError, match="already in this team"):
        invite(cast, "Lead@example.com")


def test_an_existing_account_must_sign_in_and_is_never_taken_over(cast, client_of, client):
    membership.deactivate(cast.admin, cast.lead, timezone.now())
    link = invite(cast, "lead@example.com")
    for stranger in (client, client_of(cast.admin)):
        assert "already has an account" in stranger.post(link, PERSON).text
    with pytest.raises(UserError, match="Sign in as"):
        invitations.accept(
            Invitation.objects.get(), membership.new_user("lead@example.com", "Other", "x"), timezone.now()
        )
    assert client_of(Member.objects.get(pk=cast.lead.pk)).post(link, PERSON).url == f"/?in_team={cast.team.pk}"
    back = Member.objects.get(pk=cast.lead.pk)
    assert (back.is_active, back.roles, back.name) == (True, ["reviewer"], "Lead")
    assert back.user.check_password(cast.password)
