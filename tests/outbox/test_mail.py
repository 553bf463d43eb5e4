from datetime import timedelta

import pytest
from django.db import transaction

from outbox import delivery
from outbox.models import Message
from teams.models import Member
from teams.notices import notify_members
from tests.building import start, submit
from tests.outbox.post import inbox, later, send, tell
from tests.resilience.racing import race

SETTINGS = "/inbox/settings/"


def test_a_notice_is_mailed_once_as_plain_text_with_its_link(cast, smtp, settings):
    settings.BASE_URL = "https://readygate.example.com"
    notify_members([cast.lead.pk], "<Müller> & Co changed your roles.", "/team/#roles")
    send()
    send(later(days=1))
    [mail] = smtp.mails
    assert (mail["To"], mail.subject) == ("lead@example.com", "<Müller> & Co changed your roles.")
    assert (mail.get_content_type(), mail["Auto-Submitted"]) == ("text/plain", "auto-generated")
    link = f"https://readygate.example.com/team/?in_team={cast.team.pk}#roles"
    assert mail.get_content().splitlines()[:3] == [mail.subject, "", link]


def test_a_link_opens_in_the_team_that_the_mail_came_from(cast, smtp, client_of):
    elsewhere = Member.objects.create(team=cast.outsider.team, user=cast.lead.user, is_lead=True)
    notify_members([cast.lead.pk, elsewhere.pk], "News.", "/?show=reopened")
    send()
    client = client_of(cast.lead)
    pages = [client.get(mail.get_content().splitlines()[2], follow=True) for mail in smtp.mails]
    assert [page.context["member"].pk for page in pages] == [cast.lead.pk, elsewhere.pk]


@pytest.mark.parametrize(
    "text",
    ["No.\r\nBcc: other@example.com", "No.\u2028\x85\x0bBcc: other@example.com", "=?utf-8?q?=0ABcc:_x?=", "é" * 10_000],
    ids=["line break", "other breaks", "encoded word", "long"],
)
def test_text_stays_in_the_subject(cast, smtp, text):
    tell(cast, text, [cast.lead])
    send()
    [mail] = smtp.to(cast.lead)
    assert (mail["Bcc"], mail.subject.isprintable(), len(mail.subject) <= 120) == (None, True, True)


def test_news_that_is_rolled_back_is_not_mailed(cast, smtp):
    with transaction.atomic():
        tell(cast, told=[cast.lead])
        assert Message.objects.count() == 1
        transaction.set_rollback(True)
    send()
    assert smtp.mails == []


def test_an_outage_loses_neither_the_action_nor_its_mail(cast, smtp_down, client_of):
    assert submit(cast.lead, start(cast.lead), "wait").state == "in_review"
    notify_members([cast.lead.pk], "More news.", "/")
    for minutes in (1, 3, 6, 12):
        send(later(minutes=minutes))
    assert inbox(cast.admin) == [("Mail is failing. The mail server cannot be reached: Connection refused.", SETTINGS)]
    page = client_of(cast.admin).get(SETTINGS).text
    assert "2 messages have not been delivered" in page
    assert "Connection refused" in page
    for other in (cast.lead, cast.outsider):
        assert "Connection refused" not in client_of(other).get(SETTINGS).text

    smtp_down.up()
    send(later(minutes=20))
    assert smtp_down.mails == []
    send(later(minutes=30))
    assert [mail["To"] for mail in smtp_down.mails] == ["reviewer@example.com", "lead@example.com"]
    assert "not been delivered" not in client_of(cast.admin).get(SETTINGS).text


def give_up():
    """Returns when each attempt was made."""
    times = []
    while due_at := Message.objects.get().due_at:
        times.append(due_at)
        send(due_at)
    return times


def test_a_message_is_tried_for_two_days_and_after_that_when_an_admin_asks(cast, smtp_down, client_of):
    notify_members([cast.lead.pk], "News.", "/")
    times = give_up()
    assert (len(times), times[-1] - times[0] > timedelta(2), len(inbox(cast.admin))) == (12, True, 1)
    assert "Given up" in client_of(cast.admin).get(SETTINGS).text
    smtp_down.up()
    client_of(cast.outsider).post(f"{SETTINGS}retry/")
    send()
    assert smtp_down.mails == []
    client_of(cast.admin).post(f"{SETTINGS}retry/")
    send()
    assert len(smtp_down.mails) == 1


def test_an_abandoned_message_is_kept_for_thirty_days(cast, smtp_down):
    notify_members([cast.lead.pk], "News.", "/")
    last = give_up()[-1]
    delivery.delete_abandoned(last + timedelta(29))
    assert Message.objects.exists()
    delivery.delete_abandoned(last + timedelta(30))
    assert not Message.objects.exists()


def test_a_refused_address_holds_up_nobody_else(cast, smtp):
    smtp.refused.add(cast.lead.user.email)
    tell(cast, told=[cast.lead, cast.reviewer])
    send()
    assert len(smtp.to(cast.reviewer)) == 1
    assert Message.objects.get().failure == "The mail server refused the address: 550 No such mailbox"


def test_a_person_turns_mail_off_and_on_again(cast, smtp, client_of):
    for choice in ("off", "on"):
        client_of(cast.auditor).post(SETTINGS, {"mail": choice})
        tell(cast, f"While {choice}.", [cast.auditor])
        send()
    assert ([mail.subject for mail in smtp.mails], len(inbox(cast.auditor))) == (["While on."], 2)


def test_mail_that_was_waiting_does_not_follow_someone_who_is_deactivated(cast, smtp):
    tell(cast, told=[cast.lead])
    Member.objects.filter(pk=cast.lead.pk).update(is_active=False)
    send()
    assert (smtp.mails, Message.objects.count()) == ([], 0)


def test_without_a_mail_server_nothing_waits(cast):
    notify_members([cast.lead.pk], "News.", "/")
    tell(cast, told=[cast.lead])
    assert (len(inbox(cast.lead)), Message.objects.count()) == (2, 0)


def test_the_claim_of_a_worker_that_died_runs_out(cast, smtp):
    tell(cast, told=[cast.lead])
    Message.objects.update(claimed_until=later(minutes=5))
    send()
    assert smtp.mails == []
    send(later(minutes=6))
    assert len(smtp.mails) == 1


@pytest.mark.django_db(transaction=True)
def test_four_workers_send_each_message_once(cast, smtp):
    for number in range(12):
        notify_members([cast.lead.pk], f"{number:02}", "/")
    race(0, *[send] * 4)
    assert sorted(mail.subject for mail in smtp.mails) == [f"{number:02}" for number in range(12)]
