"""One change makes one message for each person and channel."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from assessments.services import reopening
from outbox.announcements import News, SharedCause, announce_news
from outbox.events import Event
from outbox.models import Message
from teams.models import Member, Notice
from tests.assessments.story import DEARER, change, publish
from tests.building import MODEL, PATHS, build, decide, submit
from tests.outbox.post import address, channel, heard, inbox, later, send
from tests.resilience.racing import race
from tests.vendor import Reply, system_card
from watches import polling


def forget():
    Message.objects.all().delete()
    Notice.objects.all().delete()


@pytest.fixture
def three(cast, vendor):
    """Three decisions on the same sources, and a channel of each sort."""
    decisions = [decide(cast, system=f"Agent {letter}", vendor=vendor) for letter in "ABC"]
    channel(cast, vendor)
    channel(cast, vendor, "slack")
    forget()
    return [decision.assessment_id for decision in decisions]


def clearing(cast):
    return f"/sources/{cast.team.sources.get(kind='pricing').pk}/reopened/"


@pytest.mark.django_db(transaction=True)
def test_workers_that_share_a_change_make_one_message(cast, vendor, three, smtp):
    publish(cast, "pricing", DEARER, timezone.now(), vendor)
    race(0, *(lambda pk=pk: reopening.refresh([pk], timezone.now()) for pk in three))
    send()
    for member in (cast.lead, cast.reviewer):
        [(text, path)], [mail] = inbox(member), smtp.to(member)
        assert text.startswith("3 decisions re-opened. The pricing changed on ")
        assert (path, mail.subject) == (clearing(cast), text)
        assert f"- Agent C on {MODEL}" in mail.get_content()
    [event], [chat] = heard(vendor), heard(vendor, "slack")
    assert (event["data"]["count"], event["data"]["url"]) == (3, address(cast, clearing(cast)))
    assert sorted(one["system"] for one in event["data"]["subjects"]) == ["agent-a", "agent-b", "agent-c"]
    assert chat["text"].startswith(text)


def test_each_is_told_only_of_their_own_and_one_alone_is_named(cast, vendor, three):
    other = cast.join("Other", "lead")
    cast.team.assessments.filter(pk=three[0]).update(owner=other)
    change(cast, "pricing", DEARER, timezone.now(), vendor)
    [(text, path)] = inbox(other)
    assert text.startswith(f"Agent A on {MODEL} re-opened. The pricing changed on ")
    assert (path, inbox(cast.auditor)) == (f"/assessments/{three[0]}/", [])


def test_a_review_that_the_change_returns_is_in_the_same_message(cast, vendor, three):
    submit(cast.lead, build(cast.lead, system="Agent D", vendor=vendor))
    forget()
    change(cast, "pricing", DEARER, timezone.now(), vendor)
    send()
    [(text, path)] = inbox(cast.lead)
    assert text.startswith("3 decisions re-opened and 1 revision went back to draft. The pricing changed on ")
    assert (path, len(heard(vendor, "slack"))) == (clearing(cast), 1)
    counts = {event["type"]: event["data"]["count"] for event in heard(vendor)}
    assert counts == {"decision.reopened": 3, "revision.returned": 1}


def test_two_changes_make_two_messages(cast, vendor, three):
    publish(cast, "system-card", system_card("It followed them in 20% of attempts."), timezone.now(), vendor)
    reopening.refresh(three[:1], timezone.now())
    change(cast, "pricing", DEARER, timezone.now(), vendor)
    assert [text.split(" changed")[0] for text, _ in inbox(cast.lead)] == [
        f"Agent A on {MODEL} re-opened. The system card",
        "2 decisions re-opened. The pricing",
    ]


def test_a_batch_confirmation_and_a_batch_signing_make_one_each(cast, vendor, three, smtp, client_of):
    change(cast, "pricing", DEARER, timezone.now(), vendor)
    forget()
    for member, state, typed in [
        (cast.lead, "draft", {"reason": "It does no harm."}),
        (cast.reviewer, "in_review", {"sign": "", "password": cast.password}),
    ]:
        client = client_of(member)
        ticked = [row.tick for row, *_ in client.get(clearing(cast)).context[state]["rows"]]
        client.post(clearing(cast), typed | {"ticked": ticked})
    send()
    asked = "3 revisions came up for review. Lead submitted them after “Example pricing” changed."
    signed = "3 decisions came into force. Reviewer signed them after “Example pricing” changed."
    assert inbox(cast.reviewer) == [(asked, clearing(cast))]
    assert inbox(cast.lead) == [(signed, clearing(cast).removesuffix("reopened/"))]
    assert [mail.subject for mail in smtp.mails] == [asked, signed]
    assert [event["data"]["text"] for event in heard(vendor)] == [asked, signed]


def test_a_host_that_goes_down_is_one_message(cast, vendor, three):
    for path in PATHS.values():
        vendor.serve(path, Reply("", 404))
    polling.poll_sources(cast.team.sources.all(), timezone.now())
    send()
    assert inbox(cast.lead) == [(f"3 sources cannot be read. They are all at {vendor.authority}.", "/sources/")]
    assert [(event["type"], event["data"]["count"]) for event in heard(vendor)] == [("source.unreadable", 3)]


def test_others_are_told_when_the_owner_is_no_longer_a_lead(cast):
    decide(cast)
    Member.objects.filter(pk=cast.lead.pk).update(is_active=False)
    forget()
    change(cast, "pricing", DEARER, timezone.now())
    assert [len(inbox(member)) for member in (cast.lead, cast.admin, cast.auditor, cast.outsider)] == [0, 1, 0, 0]


def reopen(cast, numbers, page="/sources/1/reopened/"):
    told, why = [cast.lead.pk], SharedCause("It changed.", page)
    news = [News(cast.team.pk, Event.REOPENED, f"{n}.", f"/{n}/", told, {"title": f"{n}"}, why) for n in numbers]
    with CaptureQueriesContext(connection) as queries:
        announce_news(timezone.now(), *news)
    return len(queries)


def test_a_thousand_in_batches_wait_for_the_last_and_cost_no_more_queries(cast, vendor, smtp):
    channel(cast, vendor)
    queries = set()
    for start in range(0, 1000, 40):
        queries.add(reopen(cast, range(start, start + 40)))
        cast.lead.notices.update(read_at=timezone.now())
        send(later(seconds=1))
    assert (smtp.mails, vendor.requests) == ([], [])
    assert reopen(cast, [1000]) in queries
    send()
    assert cast.lead.notices.get(read_at=None).text == "1,001 decisions re-opened. It changed."
    [mail], [event] = smtp.mails, heard(vendor)
    assert "- and 981 more" in mail.get_content()
    assert (event["data"]["count"], len(event["data"]["subjects"])) == (1001, 100)


def test_news_that_comes_after_an_attempt_is_a_message_of_its_own(cast, smtp_down):
    reopen(cast, [1, 2])
    send()
    reopen(cast, [3])
    smtp_down.up()
    send(later(minutes=5))
    assert [mail.subject for mail in smtp_down.mails] == ["2 decisions re-opened. It changed.", "3."]


def test_one_edit_seen_through_several_sources_leads_to_the_list(cast):
    reopen(cast, [1])
    reopen(cast, [2], "/sources/2/reopened/")
    assert inbox(cast.lead) == [("2 decisions re-opened. It changed.", "/?show=reopened")]
