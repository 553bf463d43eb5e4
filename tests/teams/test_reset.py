"""Resetting a password by mail."""

import email
import email.policy
import re

import pytest
import requests
from aiosmtpd.controller import Controller
from django.test import Client
from django.utils import timezone

from readygate.celery import app
from teams import membership
from tests.running import eventually, running
from tests.stack import free_port

LEAD = "lead@example.com"
NEW = {"new_password": "plums in the icebox", "again": "plums in the icebox"}


@pytest.fixture
def ask(settings, monkeypatch, django_capture_on_commit_callbacks):
    settings.SENDS_MAIL = True
    monkeypatch.setitem(app.conf, "task_always_eager", True)

    def asked(address, client=None):
        with django_capture_on_commit_callbacks(execute=True):
            return (client or Client()).post("/login/reset/", {"email": address}, headers={"host": "localhost"})

    return asked


def link_in(text):
    return re.search(r"http\S+", text)[0]


def test_the_link_is_on_the_configured_address_works_once_and_ends_other_sessions(cast, ask, mailoutbox, client_of):
    elsewhere, client = client_of(cast.lead), Client()
    ask("Lead@example.com")
    link = link_in(mailoutbox[0].body)
    assert (mailoutbox[0].to, link.startswith("http://127.0.0.1:8000/recover/")) == ([LEAD], True)
    assert elsewhere.get("/team/").status_code == 200
    client.post(link, NEW)
    assert (client.get("/team/").status_code, elsewhere.get("/team/").status_code) == (200, 302)
    assert Client().get(link).status_code == 404


def test_the_page_reads_alike_for_a_member_a_former_member_and_a_stranger(cast, ask, mailoutbox):
    membership.deactivate(cast.admin, cast.auditor, timezone.now())
    addresses = (LEAD, "auditor@example.com", "nobody@example.com")
    assert len({ask(address).text.replace(address, "") for address in addresses}) == 1
    assert [message.to for message in mailoutbox] == [[LEAD]]


@pytest.mark.parametrize("address", [LEAD, "nobody@example.com"])
def test_an_address_can_be_asked_for_three_times_an_hour(cast, ask, address):
    assert ["Too many" in ask(address).text for _ in range(4)] == [False, False, False, True]


def test_one_network_address_is_limited_but_for_known_browsers(cast, ask, client):
    client.post("/login/", {"login": LEAD, "password": cast.password})
    for number in range(30):
        ask(f"guess{number}@example.com")
    assert "Too many" in ask(LEAD).text
    assert "Check your mail" in ask(LEAD, client).text


def test_someone_with_single_sign_on_is_mailed_no_link(cast, ask, provider, mailoutbox):
    provider.sign_in("lead", LEAD)
    ask(LEAD)
    assert "use single sign-on" in mailoutbox[0].body
    assert "/recover/" not in mailoutbox[0].body


def test_without_mail_the_page_says_what_to_do(cast, client):
    assert "readygate manage recover" in client.post("/login/reset/", {"email": LEAD}).text


@pytest.mark.slow
def test_a_real_worker_mails_a_link_that_works():
    received = []

    class Mailbox:
        async def handle_DATA(self, server, session, envelope):
            received.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    def submit(address, form):
        with requests.Session() as browser:
            browser.get(address)
            return browser.post(address, form | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]})

    mail = Controller(Mailbox(), hostname="127.0.0.1", port=free_port())
    mail.start()
    try:
        with running(env={"EMAIL_URL": f"smtp://127.0.0.1:{mail.port}"}) as server:
            founder = {"team": "Platform", "name": "Lead", "email": LEAD} | dict.fromkeys(NEW, "soon to be forgotten")
            submit(eventually(lambda: server.first_start_link), founder)
            submit(f"{server.url.rstrip('/')}/login/reset/", {"email": LEAD})
            (message,) = eventually(lambda: received, "the mail")
            assert "Your password is changed" in submit(link_in(message.get_content()), NEW).text
    finally:
        mail.stop()
