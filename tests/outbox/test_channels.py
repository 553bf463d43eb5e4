import json
import re

import pytest
from django.utils import timezone
from standardwebhooks import Webhook, WebhookVerificationError

from assessments.services import gate_exceptions, reopening, revocations, submissions, validity
from ledger.models import Entry
from outbox import channels
from outbox.models import Channel, Message
from tests.assessments.story import DEARER, NOW, after, change
from tests.building import MODEL, build, fresh, sign, submit
from tests.outbox.post import address, channel, heard, inbox, later, send, tell
from tests.vendor import Reply

SETTINGS = "/inbox/settings/"
TYPED = "<!channel> <@U1> @here <https://example.com|sign> [sign](https://example.com) <at>All</at> & *more*"


@pytest.fixture
def add(cast, client_of):
    def post(address, **changes):
        typed = {"kind": "webhook", "name": "Pager", "address": address, "password": cast.password}
        return client_of(cast.admin).post(f"{SETTINGS}channels/", typed | changes, follow=True).text

    return post


def test_a_webhook_is_signed_with_a_secret_that_is_shown_once(cast, vendor, add, client_of):
    secret = re.search(r"whsec_[\w+/=]+", add(vendor.serve("/s3cret?sig=t0ken", "ok")))[0]
    admin = client_of(cast.admin)
    page = admin.post(f"{SETTINGS}channels/{Channel.objects.get().pk}/test/", follow=True).text
    assert "accepted the test message" in page
    (_, _, body), headers = vendor.requests[0], dict(vendor.heard[0])
    assert Webhook(secret).verify(body, headers)["type"] == "channel.test"
    with pytest.raises(WebhookVerificationError):
        Webhook(secret).verify(body + b" ", headers)
    kept = f"{page}{list(Channel.objects.values())}{list(Entry.objects.values())}"
    assert [part for part in (secret, "s3cret", "t0ken") if part in kept] == []


def test_a_webhook_hears_a_whole_life_in_the_documented_shape(cast, vendor):
    channel(cast, vendor)
    draft = build(cast.lead, NOW)
    submissions.withdraw(cast.lead, draft.pk, submit(cast.lead, draft, now=NOW).sha256, NOW)
    decision = sign(cast.reviewer, submit(cast.lead, draft, now=NOW), NOW)
    reopening.sweep(after(17))
    change(cast, "pricing", DEARER, after(18))
    request = gate_exceptions.request_exception(cast.lead, draft.pk, "A hotfix.", 4, after(18))
    seen = gate_exceptions.signing_etag(request, validity.load_standing(fresh(draft).decision, after(18)).gate)
    gate_exceptions.sign_exception(cast.reviewer, draft.pk, seen, after(18))
    revocations.revoke(cast.lead, draft.pk, decision.sha256, "An incident.", after(19))
    send()
    assert [event["type"] for event in heard(vendor)] == [
        *("revision.submitted", "revision.returned", "revision.submitted", "decision.in_force", "decision.expiring"),
        *("decision.reopened", "exception.asked", "exception.signed", "decision.revoked"),
    ]
    title, url = f"Support agent on {MODEL}", address(cast, draft.get_absolute_url())
    assert heard(vendor)[0]["data"]["text"] == f"Lead submitted {title} for review: Deploy."
    assert heard(vendor)[3] == {
        "type": "decision.in_force",
        "timestamp": "2026-10-15T12:00:00Z",
        "data": {
            "team": "Example team",
            "text": f"Deploy is in force for {title}.",
            "url": url,
            "count": 1,
            "subjects": [{"title": title, "system": "support-agent", "model": MODEL, "revision": 1, "url": url}],
        },
    }


def test_a_channel_hears_nothing_of_another_team(cast, vendor):
    channels.add(cast.outsider, "webhook", "Theirs", vendor.serve("/theirs", "ok"), timezone.now())
    tell(cast)
    send()
    assert vendor.requests == []


def test_what_people_type_is_plain_text_in_slack(cast, vendor):
    channel(cast, vendor, "slack")
    tell(cast, TYPED)
    send()
    [message] = heard(vendor, "slack")
    said, link = message["blocks"][0]["text"], message["blocks"][1]["elements"][0]
    assert (said["type"], message["mrkdwn"], message["text"]) == ("plain_text", False, said["text"])
    assert said["text"].startswith("&lt;!channel&gt; &lt;@U1&gt;")
    assert link["text"] == f"<{address(cast, '/ledger/')}|Open in Readygate>"
    assert json.dumps(message).count("<") == 1


def test_what_people_type_is_plain_text_in_teams(cast, vendor):
    channel(cast, vendor, "teams", Reply("", 202))
    tell(cast, TYPED)
    send()
    [attachment] = heard(vendor, "teams")[0]["attachments"]
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    card = attachment["content"]
    assert card["body"] == [{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": TYPED}]}]
    assert (card["actions"][0]["url"], Message.objects.count()) == (address(cast, "/ledger/"), 0)


@pytest.mark.parametrize("letter", ["&", "😀", "e\u0301", "\x01"])
def test_the_longest_reason_fits_each_service(cast, vendor, letter):
    channel(cast, vendor, "teams")
    tell(cast, letter * 10_000)
    send()
    assert len(vendor.requests[0][2]) < 28_000
    channel(cast, vendor, "slack")
    tell(cast, letter * 10_000)
    send()
    assert len(heard(vendor, "slack")[0]["blocks"][0]["text"]["text"]) <= 3000


def test_a_retry_is_the_same_message(cast, vendor):
    made = channel(cast, vendor, "webhook", Reply("", 500), "ok")
    tell(cast)
    for minutes in (1, 1.5, 3, 60):
        send(later(minutes=minutes))
    assert (len(vendor.requests), vendor.requests[0]) == (2, vendor.requests[1])
    assert vendor.heard[0]["webhook-id"] == vendor.heard[1]["webhook-id"]
    assert Webhook(made.secret).verify(vendor.requests[1][2], dict(vendor.heard[1]))["type"] == "storage.damaged"


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply("Cannot POST /slack/s3cret", 404), "answered 404 Not Found."),
        (Reply("channel_is_archived", 410), "answered 410 Gone (channel_is_archived)."),
        (Reply("", 307, {"Location": "/models.json"}), "Redirects are not followed"),
        (Reply(lambda stream: stream.write(b"POST /slack/s3cret HTTP/1.1\r\n\r\n")), "The request failed"),
    ],
    ids=["error page", "archived", "redirect", "echo"],
)
def test_admins_are_told_once_why_it_fails_and_never_the_address(cast, vendor, client_of, reply, cause):
    channel(cast, vendor, "slack", reply)
    tell(cast)
    tell(cast)
    for minutes in (1, 3, 6, 12):
        send(later(minutes=minutes))
    [(notice, path)] = inbox(cast.admin)
    for text in (notice, client_of(cast.admin).get(path).text):
        assert (cause in text, "s3cret" in text) == (True, False)
    assert {path for _, path, _ in vendor.requests} == {"/slack/s3cret"}


@pytest.mark.slow
def test_a_silent_endpoint_costs_one_deadline_however_much_waits(cast, vendor, silence, monkeypatch):
    monkeypatch.setattr(channels, "TIMEOUT_SECONDS", 1)
    channel(cast, vendor, "webhook", silence)
    for _ in range(5):
        tell(cast)
    send()
    assert len(vendor.requests) == 1
    assert Message.objects.filter(attempts=1, failure__contains="did not answer in time").count() == 5


def test_the_guard_judges_an_address_when_it_is_added_and_at_each_message(cast, vendor, add, settings):
    channel(cast, vendor)
    settings.FETCH_ALLOW = []
    assert "is not a public address" in add(vendor.url("/another"))
    tell(cast)
    send()
    assert (vendor.requests, "is not a public address" in Message.objects.get().failure) == ([], True)


def test_a_changed_encryption_key_is_named_as_the_cause(cast, vendor, settings):
    channel(cast, vendor)
    settings.ENCRYPTION_KEY = "another key, of thirty-two letters"
    tell(cast)
    send()
    assert "another encryption key" in Message.objects.get().failure


@pytest.mark.parametrize(
    ("address", "changes", "error"),
    [
        ("{}/hook", {}, "starts with https://"),
        ("ftp://{}/hook", {}, "starts with https://"),
        ("http://name:word@{}/hook", {}, "user name or password"),
        ("http://{}x/hook", {}, "not a valid address"),
        ("http://{}/hook", {"password": "wrong"}, "password is not right"),
        ("http://{}/hook", {"name": "webhook"}, "already has a channel named"),
    ],
)
def test_a_mistake_is_named_and_adds_nothing(cast, vendor, add, address, changes, error):
    channel(cast, vendor)
    assert error in add(address.format(vendor.authority), **changes)
    assert Channel.objects.count() == 1


def test_a_team_has_at_most_twenty_channels(cast, vendor, add):
    for number in range(20):
        channel(cast, vendor, name=f"hook-{number}")
    assert "the most that one may" in add(vendor.url("/another"))


@pytest.mark.parametrize("action", ["test", "remove"])
def test_only_the_teams_admins_test_or_remove_a_channel(cast, vendor, client_of, action):
    path = f"{SETTINGS}channels/{channel(cast, vendor).pk}/{action}/"
    assert [client_of(who).post(path).status_code for who in (cast.outsider, cast.lead)] == [404, 403]
    assert (vendor.requests, Channel.objects.count()) == ([], 1)


def test_removing_a_channel_drops_what_waits_for_it(cast, vendor, client_of):
    made = channel(cast, vendor)
    tell(cast)
    client_of(cast.admin).post(f"{SETTINGS}channels/{made.pk}/remove/")
    send()
    assert vendor.requests == []
    assert list(Entry.objects.order_by("pk").values_list("action", flat=True)) == ["channel.added", "channel.removed"]
