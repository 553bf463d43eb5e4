"""A form that is sent again, or from a page that has gone stale, undoes nothing unseen."""

import pytest
from django.test import Client
from django.utils import timezone
from selectolax.lexbor import LexborHTMLParser

from outbox.models import Channel
from teams import invitations, two_step
from teams.models import Invitation, Member, Role, Token


def filled(page, selector):
    """What a browser would send for the form as it stands."""
    data = {}
    form = LexborHTMLParser(page.text).css_first(selector)
    for box in form.css("input[name][value]:not([type=checkbox]):not([type=radio]), input[checked]"):
        data.setdefault(box.attributes["name"], []).append(box.attributes["value"] or "")
    return data


INVITE, SETTINGS, TOKEN = (f"form[action='/team/{name}/']" for name in ("invitations", "settings", "tokens"))


@pytest.fixture
def admin(cast, client_of):
    return client_of(cast.admin)


@pytest.fixture
def invitation_form(admin):
    return filled(admin.get("/team/"), INVITE) | {"email": "New@example.com", "roles": ["lead"]}


def test_reloading_an_invitations_page_keeps_its_link(admin, invitation_form):
    link = admin.post("/team/invitations/", invitation_form).context["link"]
    assert "That stands" in admin.post("/team/invitations/", invitation_form).text
    assert Client().get(link).status_code == 200


def test_sending_a_refused_invitation_again_replaces_the_link(admin, invitation_form):
    old = admin.post("/team/invitations/", invitation_form).context["link"]
    kept = filled(admin.post("/team/invitations/", invitation_form), INVITE)
    new = admin.post("/team/invitations/", kept).context["link"]
    assert (Client().get(old).status_code, Client().get(new).status_code) == (404, 200)
    assert Invitation.objects.get().roles == ["lead"]


def test_reloading_an_invitations_page_does_not_undo_its_revocation(cast, admin, invitation_form):
    admin.post("/team/invitations/", invitation_form)
    invitations.revoke(cast.admin, Invitation.objects.get(), timezone.now())
    assert "Revoked the invitation" in admin.post("/team/invitations/", invitation_form).text
    assert not Invitation.objects.exists()


def test_an_invitation_to_someone_else_does_not_make_the_form_stale(cast, admin, invitation_form):
    invitations.invite(cast.admin, "other@example.com", [Role.LEAD], timezone.now())
    assert "link" in admin.post("/team/invitations/", invitation_form).context


def test_reloading_a_new_tokens_page_makes_no_second_until_the_form_is_sent_again(cast, admin):
    form = filled(admin.get("/team/tokens/"), TOKEN) | {"name": "Pipeline", "days": 7, "password": cast.password}
    admin.post("/team/tokens/", form)
    refused = admin.post("/team/tokens/", form)
    assert ("already made the token" in refused.text, Token.objects.count()) == (True, 1)
    admin.post("/team/tokens/", filled(refused, TOKEN) | {"password": cast.password})
    assert [token.name for token in Token.objects.all()] == ["Pipeline", "Pipeline"]


def test_reloading_a_new_webhooks_page_keeps_its_secret(cast, admin, vendor):
    form = {"kind": "webhook", "name": "Ours", "address": vendor.url("/hook"), "password": cast.password}
    admin.post("/inbox/settings/channels/", form)
    secret = Channel.objects.get().encrypted_secret
    assert "It is unchanged" in admin.post("/inbox/settings/channels/", form).text
    assert Channel.objects.get().encrypted_secret == secret


def test_reloading_the_authenticators_key_shows_the_same_one(cast, admin):
    first, second = (admin.post("/account/two-step/", {"password": cast.password}) for _ in range(2))
    assert first.context["secret"] == second.context["secret"]


@pytest.mark.parametrize("change", ["codes", "off"])
def test_a_stale_two_step_form_leaves_new_recovery_codes_alone(cast, admin, enrol, change):
    phone = enrol(cast.admin)
    form = filled(admin.get("/account/two-step/"), "main form") | {"password": cast.password}
    codes = admin.post("/account/two-step/", form | {"change": "codes", "otp": phone.code(30)}).context["codes"].split()
    assert "Nothing was done" in admin.post("/account/two-step/", form | {"change": change, "otp": codes[0]}).text
    assert two_step.recovery_codes_left(cast.admin.user) == 10


def test_resending_the_teams_settings_after_a_conflict_keeps_the_other_change(cast, admin):
    form = filled(admin.get("/team/"), SETTINGS)
    admin.post("/team/settings/", form | {"quorum": 2})
    refused = admin.post("/team/settings/", form | {"name": "Renamed"})
    admin.post("/team/settings/", filled(refused, SETTINGS))
    cast.team.refresh_from_db()
    assert (cast.team.name, cast.team.quorum) == ("Renamed", 2)


def test_resending_roles_after_a_conflict_does_not_give_back_one_that_was_taken(cast, admin):
    path = f"/team/members/{cast.lead.pk}/"
    admin.post(path, {"seen": "lead", "roles": ["auditor"]})
    refused = admin.post(path, {"seen": "lead", "roles": ["lead", "reviewer"]})
    admin.post(path, filled(refused, "main form"))
    assert Member.objects.get(pk=cast.lead.pk).roles == ["reviewer", "auditor"]


def test_retrying_when_no_message_has_failed_says_so(admin):
    assert "No message is waiting" in admin.post("/inbox/settings/retry/", follow=True).text
