import pytest

from assessments.services import reminders, reopening, revocations
from teams.models import Member, Team
from tests.assessments.story import DEARER, NOW, after, change
from tests.building import MODEL, confirm, decide, pin, sign, start, submit
from tests.outbox.post import inbox, send
from tests.resilience.racing import race
from tests.vendor import Reply, pricing
from watches import polling

TITLE = f"Support agent on {MODEL}"


def reminded(member):
    return [(text, path) for text, path in inbox(member) if text.startswith("Reminder: ")]


def days_of_reminders(member, days):
    found = []
    for day in days:
        before = len(reminded(member))
        reopening.sweep(after(day))
        reminders.remind(after(day))
        found += [day] * (len(reminded(member)) - before)
    return found


def test_a_reopened_decision_is_recalled_until_something_is_submitted_and_then_its_review(cast):
    assessment = decide(cast, now=NOW, days=80).assessment
    change(cast, "pricing", DEARER)
    assert days_of_reminders(cast.lead, range(8)) == [3, 6]
    assert reminded(cast.lead)[0] == (
        f"Reminder: {TITLE} is still re-opened. Pricing changed.",
        assessment.get_absolute_url(),
    )
    confirm(cast.lead, assessment, after(8))
    revision = submit(cast.lead, assessment, now=after(8), days=60)
    assert days_of_reminders(cast.reviewer, range(8, 16)) == [11, 14]
    assert reminded(cast.reviewer)[0] == (
        f"Reminder: {TITLE} still waits for your review.",
        revision.get_absolute_url(),
    )
    sign(cast.reviewer, revision, after(16))
    assert (days_of_reminders(cast.reviewer, range(16, 24)), len(reminded(cast.lead))) == ([], 2)


def test_an_expiry_is_recalled_until_the_decision_ends(cast):
    decision = decide(cast, now=NOW)
    assert days_of_reminders(cast.lead, range(15, 25)) == [20, 23]
    assert reminded(cast.lead)[0][0] == f"Reminder: {TITLE} is valid until 14 Nov 2026 (review date)."
    revocations.revoke(cast.lead, decision.assessment_id, decision.sha256, "Retired.", after(25))
    assert days_of_reminders(cast.lead, range(25, 35)) == []


def test_a_source_is_recalled_until_it_can_be_read(cast, vendor):
    source = pin(cast.lead, start(cast.lead, NOW), "pricing", NOW, vendor)
    vendor.serve("/pricing.json", Reply("", 404))
    polling.check(source.pk, after(1))
    assert days_of_reminders(cast.lead, range(1, 8)) == [4, 7]
    assert "“Example pricing” still cannot be read." in reminded(cast.lead)[0][0]
    vendor.serve("/pricing.json", pricing())
    polling.check(source.pk, after(8))
    assert days_of_reminders(cast.lead, range(8, 12)) == []


def test_only_reviewers_who_have_yet_to_sign_are_reminded(cast):
    second = cast.join("Second", "reviewer")
    cast.team.quorum = 2
    Team.objects.filter(pk=cast.team.pk).update(quorum=2)
    sign(cast.reviewer, submit(cast.lead, start(cast.lead, NOW), "wait", NOW), NOW)
    reminders.remind(after(3))
    assert [len(reminded(member)) for member in (second, cast.reviewer, cast.lead, cast.outsider)] == [1, 0, 0, 0]
    Member.objects.filter(pk=second.pk).update(is_active=False)
    reminders.remind(after(6))
    assert reminded(cast.lead)[0][0] == f"Reminder: {TITLE} is in review, and nobody can approve it."


def test_the_leads_stand_in_for_a_former_lead_and_the_admins_for_them(cast):
    decide(cast, now=NOW)
    change(cast, "pricing", DEARER)
    other = cast.join("Other", "lead")
    for day, former, counts in [(3, cast.lead, [0, 1, 0]), (6, other, [0, 1, 1])]:
        Member.objects.filter(pk=former.pk).update(is_lead=False, is_auditor=True)
        reminders.remind(after(day))
        assert [len(reminded(member)) for member in (cast.lead, other, cast.admin)] == counts


@pytest.mark.django_db(transaction=True)
def test_all_that_waits_makes_one_message_however_many_workers_look(cast, smtp):
    for system in ("Agent A", "Agent B"):
        submit(cast.lead, start(cast.lead, NOW, system=system), "wait", NOW)
    race(0, *[lambda: reminders.remind(after(3))] * 4)
    send()
    assert reminded(cast.reviewer) == [("Reminder: 2 reviews are unsigned.", "/?show=in_review")]
    [mail] = [mail for mail in smtp.mails if mail.subject.startswith("Reminder")]
    assert f"- Agent B on {MODEL} still waits for your review." in mail.get_content()
