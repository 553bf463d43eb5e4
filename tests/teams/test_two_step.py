from concurrent.futures import ThreadPoolExecutor

import pytest
from allauth.mfa.models import Authenticator
from django.contrib.sessions.models import Session
from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.utils import timezone

from ledger.models import Entry
from teams import invitations
from teams.models import Role, Token

LEAD = "lead@example.com"
NEW = {"new_password": "plums in the icebox", "again": "plums in the icebox"}
TOKEN = {"name": "Pipeline", "scopes": "read", "days": 30}


def halfway(cast):
    client = Client()
    assert client.post("/login/", {"login": LEAD, "password": cast.password, "next": "/inbox/"}).url == "/login/code/"
    return client


def is_in(client):
    return client.get("/team/").status_code == 200


def actions():
    return list(Entry.objects.order_by("sequence").values_list("action", flat=True))


def test_turning_two_step_on_takes_the_password_and_a_working_code_and_stores_no_plain_secret(
    cast, client_of, phone_for
):
    client = client_of(cast.lead)
    assert "not right" in client.post("/account/two-step/", {"password": "wrong"}).text
    assert client.post("/account/two-step/on/", {"otp": "123456"}).url == "/account/two-step/"
    phone = phone_for(client.post("/account/two-step/", {"password": cast.password}).context["secret"])
    assert phone.secret not in str([session.get_decoded() for session in Session.objects.all()])
    assert "not right" in client.post("/account/two-step/on/", {"otp": phone.code(300)}).text
    assert not Authenticator.objects.exists()
    codes = client.post("/account/two-step/on/", {"otp": phone.code()}).context["codes"].split()
    stored = str(list(Authenticator.objects.values()))
    assert len(set(codes)) == 10
    assert not any(secret in stored for secret in [phone.secret, *(code.replace("-", "") for code in codes)])
    assert actions() == ["member.two_step_on"]


def test_signing_in_takes_a_code_that_has_not_been_used(cast, enrol):
    phone, client = enrol(cast.lead), halfway(cast)
    for wrong in ("", "コード", phone.spent, phone.code(300)):
        assert client.post("/login/code/", {"otp": wrong}).context["error"]
        assert not is_in(client)
    code = phone.code(30)
    assert client.post("/login/code/", {"otp": f"{code[:3]} {code[3:]}"}).url == "/inbox/"
    assert is_in(client)
    assert "already used" in halfway(cast).post("/login/code/", {"otp": code}).text


def test_a_code_alone_opens_nothing_and_the_step_can_be_cancelled(cast, enrol, client):
    phone = enrol(cast.lead)
    assert client.post("/login/code/", {"otp": phone.code(30)}).url == "/login/"
    client = halfway(cast)
    client.post("/logout/")
    assert client.get("/login/").status_code == 200
    assert client.post("/login/code/", {"otp": phone.code(30)}).url == "/login/"


@pytest.mark.parametrize("kind", ["app", "recovery"])
def test_one_code_sent_from_four_places_at_once_admits_one(transactional_db, cast, enrol, kind):
    phone = enrol(cast.lead)
    code = phone.code(30) if kind == "app" else phone.recovery[0]

    def send(client):
        try:
            return client.post("/login/code/", {"otp": code}).status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(send, [halfway(cast) for _ in range(4)])) == [200, 200, 200, 302]


def test_guesses_are_limited_across_sign_ins(cast, enrol):
    phone = enrol(cast.lead)
    for _ in range(5):
        halfway(cast).post("/login/code/", {"otp": phone.code(300)})
    assert "Too many wrong codes" in halfway(cast).post("/login/code/", {"otp": phone.code(30)}).text


def test_a_recovery_code_works_once_until_the_set_is_replaced(cast, enrol):
    phone, client = enrol(cast.lead), halfway(cast)
    client.post("/login/code/", {"otp": phone.recovery[0]})
    page = client.get("/account/two-step/")
    assert "9 recovery codes left" in page.text
    form = {"change": "codes", "seen": page.context["seen"], "password": cast.password, "otp": phone.code(30)}
    client.post("/account/two-step/", form)
    assert "is wrong" in halfway(cast).post("/login/code/", {"otp": phone.recovery[1]}).text
    assert actions()[1:] == ["member.recovery_code_used", "member.recovery_codes_renewed"]


def test_signing_asks_for_a_code_each_time_and_only_of_those_who_have_one(cast, enrol, client_of):
    phone, client = enrol(cast.lead), client_of(cast.lead)
    assert 'name="otp"' in client.get("/team/tokens/").text
    assert 'name="otp"' not in client_of(cast.admin).get("/team/tokens/").text
    form = TOKEN | {"password": cast.password}
    assert "Enter the code" in client.post("/team/tokens/", form).text
    form["otp"] = phone.code(30)
    assert "not right" in client.post("/team/tokens/", form | {"password": "wrong"}).text
    client.post("/team/tokens/", form)
    assert "already used" in client.post("/team/tokens/", form | {"name": "Another"}).text
    assert Token.objects.count() == 1


def test_turning_two_step_off_takes_a_code(cast, enrol, client_of):
    phone, client, form = enrol(cast.lead), client_of(cast.lead), {"change": "off", "password": cast.password}
    form["seen"] = client.get("/account/two-step/").context["seen"]
    assert "Enter the code" in client.post("/account/two-step/", form).text
    client.post("/account/two-step/", form | {"otp": phone.code(30)})
    assert not Authenticator.objects.exists()


def test_no_link_passes_the_second_step(cast, enrol, client):
    enrol(cast.lead)
    client.post(invitations.invite(cast.outsider, LEAD, [Role.LEAD], timezone.now())[1], NEW | {"name": "Lead"})
    assert not is_in(client)
    assert client.post(call_command("recover", LEAD), NEW).url == "/login/code/"
    assert not is_in(client)


def test_a_new_password_ends_a_sign_in_that_was_halfway(cast, enrol, client):
    phone, earlier = enrol(cast.lead), halfway(cast)
    client.post(call_command("recover", LEAD), NEW)
    assert earlier.post("/login/code/", {"otp": phone.code(30)}).url == "/login/"


def test_the_operator_can_remove_two_step_even_once_the_key_is_lost(cast, enrol, client, settings):
    phone = enrol(cast.lead)
    settings.ENCRYPTION_KEY = "another"
    assert "encryption key has changed" in halfway(cast).post("/login/code/", {"otp": phone.code(30)}).text
    client.post(call_command("recover", LEAD, "--remove-two-step"), NEW)
    assert is_in(client)
    assert Entry.objects.get(action="member.two_step_off").actor == "The server's operator"
