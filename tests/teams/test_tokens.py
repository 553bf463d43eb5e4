import re
from datetime import UTC, datetime, timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.utils import timezone

from fieldkit.errors import UserError
from ledger.models import Entry
from teams import membership, tokens
from teams.models import Role, Scope, Token

NOW = datetime(2026, 10, 15, 12, tzinfo=UTC)


def make(member, *scopes, now=NOW):
    return tokens.create_token(member, "Pipeline", scopes or [Scope.READ], 30, now)


def test_the_secret_is_shown_once_and_stored_nowhere(cast, client_of):
    client, asked = client_of(cast.lead), {"name": "<b>CI", "scopes": ["gate"], "days": 90}
    assert "cannot hold" in client.post("/team/tokens/", asked | {"password": cast.password}).text
    asked["name"] = "Deploy & test"
    assert "not right" in client.post("/team/tokens/", asked | {"password": "a guess"}).text
    assert not Token.objects.exists()

    shown = client.post("/team/tokens/", asked | {"password": cast.password})

    secret = re.search(r'value="(rg_[\w-]+)"', shown.text)[1]
    assert "no-store" in shown["Cache-Control"]
    listing = client.get("/team/tokens/").text
    assert "Deploy &amp; test" in listing
    assert "Never" in listing
    assert secret not in listing + str(list(Token.objects.values())) + str(list(Entry.objects.values()))
    assert tokens.authenticate(secret, timezone.now()).scopes == ["gate"]
    assert Entry.objects.get().action == "token.made"


@pytest.mark.parametrize(
    ("role", "scopes"),
    [
        ("admin", "gate read sources"),
        ("lead", "gate read write sources"),
        ("reviewer", "gate read"),
        ("auditor", "read"),
    ],
)
def test_nobody_gives_a_token_more_than_they_have(cast, role, scopes):
    for scope in Scope:
        if scope in scopes.split():
            assert make(getattr(cast, role), scope)[0].scopes == [scope]
        else:
            with pytest.raises(PermissionDenied):
                make(getattr(cast, role), scope)


def test_a_token_loses_a_scope_when_its_maker_loses_the_role(cast):
    _, secret = make(cast.lead, Scope.READ, Scope.WRITE)
    membership.change_roles(cast.admin, cast.lead, [Role.AUDITOR], "lead", NOW)

    tokens.require_scope(tokens.authenticate(secret, NOW), Scope.READ)
    with pytest.raises(PermissionDenied, match="no longer has the lead role"):
        tokens.require_scope(tokens.authenticate(secret, NOW), Scope.WRITE)


def test_a_token_expires(cast):
    _, secret = make(cast.lead)
    assert tokens.authenticate(secret, NOW + timedelta(30, seconds=-1))
    with pytest.raises(tokens.InvalidTokenError, match="expired on 14 Nov 2026"):
        tokens.authenticate(secret, NOW + timedelta(30))


def test_no_token_lasts_over_a_year(cast):
    with pytest.raises(UserError):
        tokens.create_token(cast.lead, "For ever", [Scope.READ], 366, NOW)


def test_deactivation_ends_a_token_and_coming_back_does_not_revive_it(cast):
    _, secret = make(cast.lead)
    membership.deactivate(cast.admin, cast.lead, NOW)
    with pytest.raises(tokens.InvalidTokenError, match="deactivated"):
        tokens.authenticate(secret, NOW)
    membership.change_roles(cast.admin, cast.lead, [Role.LEAD], "deactivated", NOW)
    assert membership.describe_member(cast.lead) == "lead"
    with pytest.raises(tokens.InvalidTokenError, match="revoked"):
        tokens.authenticate(secret, NOW)


@pytest.mark.parametrize(("who", "status"), [("lead", 302), ("admin", 302), ("reviewer", 403), ("outsider", 404)])
def test_its_maker_or_an_admin_revokes_a_token_once(cast, client_of, who, status):
    token, _ = make(cast.lead, now=timezone.now())
    for _ in range(2):
        assert client_of(getattr(cast, who)).post(f"/team/tokens/{token.pk}/revoke/").status_code == status
    assert Entry.objects.filter(action="token.revoked").count() == (status == 302)
    assert ("Revoked" in client_of(cast.auditor).get("/team/tokens/").text) == (status == 302)
    assert cast.lead.notices.exists() == (who == "admin")
    assert "Pipeline" not in client_of(cast.outsider).get("/team/tokens/").text


def test_use_is_noted_without_a_write_on_every_request(cast, django_assert_max_num_queries):
    _, secret = make(cast.lead)
    tokens.authenticate(secret, NOW)
    with django_assert_max_num_queries(1):
        assert tokens.authenticate(secret, NOW + timedelta(minutes=4)).maker.signed_as
    tokens.authenticate(secret, NOW + timedelta(minutes=5))
    assert Token.objects.get().used_at == NOW + timedelta(minutes=5)
