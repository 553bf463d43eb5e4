"""Changes that meet end in one right state, whichever comes first. RESILIENCE_ROUNDS says how often each is run."""

from functools import partial
from threading import Event
from types import SimpleNamespace

import pytest
from django.db import connection

from assessments.models import Assessment, Cause, Seal, Signature, System
from assessments.services import answers, attachments, pins, reopening, revisions, shown, submissions
from assessments.services.conflicts import ConflictError, as_seen, etag
from fieldkit.errors import UserError
from ledger.models import Entry
from teams.models import Role
from tests.assessments.story import DEARER, NOW, logged, publish, stale, states, told
from tests.building import answer, attach, build, fresh, junit, pin, sign, start, submit
from tests.conftest import join
from tests.resilience.racing import race, together
from tests.running import PATIENCE, eventually
from tests.stack import stack_only
from tests.vendor import pricing

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.slow]


@pytest.fixture
def no_second_try(monkeypatch):
    """A sweep tries a failed batch again piece by piece, which would hide a deadlock."""
    monkeypatch.setattr(reopening, "_refresh_or_split", lambda ids, now: reopening.refresh(ids, now) or [])


def waiting_on(source, lead, reviewer, system):
    """An assessment with a Wait in force that relies on the source."""
    assessment = start(lead, NOW, system=system)
    pins.pin_source(lead, assessment.pk, source, NOW)
    sign(reviewer, submit(lead, assessment, "wait", NOW), NOW)
    return assessment


def priced(lead):
    return pin(lead, start(lead, NOW, system="A draft"), "pricing", NOW)


@pytest.mark.parametrize("quorum", [1, 2])
def test_two_last_signatures_and_a_double_click_make_one_decision(cast, seed, quorum):
    cast.team.quorum = quorum
    cast.team.save()
    early, other = cast.join("Early", Role.REVIEWER), cast.join("Other", Role.REVIEWER)
    revision = submit(cast.lead, start(cast.lead, NOW), "wait", NOW)
    if quorum == 2:
        sign(early, revision, NOW)
    ends = race(seed, *(partial(sign, who, revision, NOW) for who in (cast.reviewer, cast.reviewer, other)))
    refused = [isinstance(end, UserError) for end in ends]
    assert refused in ([False, False, True], [True, True, False])
    assert (Signature.objects.count(), logged("revision.signed")) == (quorum, quorum)
    assert (states(revision.assessment), logged("decision.in_force"), Seal.objects.count()) == (["in_force"], 1, 1)


def test_a_signature_against_an_edit_never_covers_what_was_not_read(cast, seed):
    assessment = start(cast.lead, NOW)
    answer(cast.lead, assessment, "fallback", "as it was read", NOW)
    revision = submit(cast.lead, assessment, "wait", NOW)

    def edit():
        submissions.withdraw(cast.lead, assessment.pk, revision.sha256, NOW)
        answer(cast.lead, assessment, "fallback", "edited", NOW)
        return submit(cast.lead, assessment, "wait", NOW)

    signed, edited = race(seed, partial(sign, cast.reviewer, revision, NOW), edit)
    assert isinstance(signed, UserError) != isinstance(edited, UserError)
    [kept] = assessment.revisions.all()
    expected = ("in_review", "edited", 0) if isinstance(signed, UserError) else ("in_force", "as it was read", 1)
    assert (kept.state, kept.frozen.content.answer("fallback"), Signature.objects.count()) == expected


def test_a_signature_against_a_source_change_leaves_nothing_in_force(cast, seed, vendor, no_second_try):
    revision = submit(cast.lead, build(cast.lead, NOW, vendor=vendor), "deploy", NOW)
    assessment = revision.assessment

    def change():
        publish(cast, "pricing", DEARER, NOW, vendor)
        reopening.sweep(NOW)

    race(seed, partial(sign, cast.reviewer, revision, NOW), change)
    actions = list(Entry.objects.order_by("sequence").values_list("action", flat=True))
    assert (states(assessment), actions[actions.index("revision.submitted") + 1 :]) in [
        (["draft"], ["source.fetched", "revision.returned"]),
        (["reopened", "draft"], ["revision.signed", "decision.in_force", "source.fetched", "decision.reopened"]),
    ]
    assert stale(assessment) == {1, 10}


def test_four_workers_on_one_change_reopen_each_decision_once(cast, seed, monkeypatch, no_second_try):
    monkeypatch.setattr(reopening, "BATCH_SIZE", 3)
    source = priced(cast.lead)
    decided = [waiting_on(source, cast.lead, cast.reviewer, f"Agent {n}") for n in range(7)]
    publish(cast, "pricing", DEARER)
    race(seed, *[partial(reopening.sweep, NOW)] * 4)
    assert [states(assessment) for assessment in decided] == [["reopened", "draft"]] * 7
    assert (Cause.objects.count(), logged("decision.reopened"), logged("revision.marked")) == (7, 7, 1)
    assert told(cast.lead, "re-opened") == told(cast.reviewer, "re-opened") == 1


def test_a_source_that_changes_while_it_is_acted_on_is_followed_to_its_last_version(cast, seed, no_second_try):
    source = priced(cast.lead)
    decided = [waiting_on(source, cast.lead, cast.reviewer, f"Agent {n}") for n in range(3)]
    publish(cast, "pricing", DEARER)

    def change_again():
        for price in (70, 80):
            publish(cast, "pricing", pricing(output=price))

    edit = partial(start, cast.lead, NOW, system="Agent 0", model="example-small-2026-05-01")
    race(seed, change_again, edit, *[partial(reopening.sweep, NOW)] * 2)
    reopening.sweep(NOW)
    drafts = [fresh(assessment).working for assessment in Assessment.objects.filter(model=decided[0].model)]
    assert [draft.content.pins["pricing"].number for draft in drafts] == [4] * 4
    assert logged("decision.reopened") == 3


def test_a_version_that_arrives_while_a_draft_is_moved_to_the_one_before_is_not_missed(cast):
    draft = start(cast.lead, NOW)
    pin(cast.lead, draft, "pricing", NOW)
    publish(cast, "pricing", DEARER)
    later = [pricing(output=70)]

    def meanwhile(execute, sql, *rest):
        if later and sql.startswith('DELETE FROM "assessments_reliance"'):
            publish(cast, "pricing", later.pop())
        return execute(sql, *rest)

    with connection.execute_wrapper(meanwhile):
        reopening.sweep(NOW)
    reopening.sweep(NOW)
    assert fresh(draft).working.content.pins["pricing"].number == 3


@stack_only
def test_a_watcher_that_waits_for_the_ledger_does_not_block_the_reopening_that_holds_it(cast, no_second_try):
    """The new draft's pins refer to the source, which the watcher has locked, and that is checked at commit."""
    waiting_on(priced(cast.lead), cast.lead, cast.reviewer, "Agent")
    publish(cast, "pricing", DEARER)
    ledger_held = Event()

    def hold_the_ledger(execute, sql, *rest):
        if sql.startswith('INSERT INTO "ledger_entry"') and not ledger_held.is_set():
            ledger_held.set()
            eventually(is_anyone_waiting, "the watcher")
        return execute(sql, *rest)

    def is_anyone_waiting():
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))")
            return cursor.fetchone()

    def reopen():
        with connection.execute_wrapper(hold_the_ledger):
            reopening.sweep(NOW)

    together(reopen, lambda: ledger_held.wait(PATIENCE) and publish(cast, "pricing", pricing(output=70)))
    assert (logged("decision.reopened"), logged("source.uploaded")) == (1, 2)


def test_workers_that_meet_two_teams_in_opposite_orders_do_not_deadlock(cast, seed):
    stranger = join(cast.outsider.team, "Stranger", Role.REVIEWER)
    ours = priced(cast.lead), cast.lead, cast.reviewer
    theirs = priced(cast.outsider), cast.outsider, stranger
    ids = [waiting_on(*team, f"Agent {n}").pk for n, team in enumerate([ours, theirs, theirs, ours])]
    for _, lead, _ in (ours, theirs):
        publish(SimpleNamespace(team=lead.team, lead=lead), "pricing", DEARER)
    race(seed, partial(reopening.refresh, ids[:2], NOW), partial(reopening.refresh, ids[2:], NOW))
    assert logged("decision.reopened") == 4


def test_of_two_saves_of_one_answer_one_conflicts_and_no_other_answer_is_lost(cast, seed):
    draft = start(cast.lead, NOW)
    saves = [("fallback", "off"), ("fallback", "another"), ("access", "yes"), ("cost_limit", "2")]
    ends = race(seed, *(partial(answers.save_answer, cast.lead, draft.pk, *save, etag(""), NOW) for save in saves))
    assert sum(isinstance(end, ConflictError) for end in ends) == 1
    assert set(fresh(draft).working.content.answers) == {"fallback", "access", "cost_limit"}


def test_of_two_forms_drawn_from_one_state_only_one_is_taken(cast, seed):
    draft = start(cast.lead, NOW)
    report = attach(cast.lead, draft, "closed_set", junit("test_a", "test_b"), NOW)

    def pick(case):
        with as_seen(cast.lead, draft.pk, "", shown.attachment_in("closed_set", report.pk), replaceable=True):
            attachments.pick_cases(cast.lead, draft.pk, "closed_set", report, [case], NOW)
        return case

    ends = race(seed, partial(pick, "test_a"), partial(pick, "test_b"))
    taken = [end for end in ends if not isinstance(end, ConflictError)]
    assert fresh(draft).working.content.attached("closed_set")[0].cases == taken


def test_assessments_started_together_share_their_new_system(cast, seed):
    ends = race(seed, *(partial(start, cast.lead, NOW, model=model) for model in ("a-1", "A-1", "b-1", "c-1")))
    assert [type(end) for end in ends if isinstance(end, UserError)] == [revisions.AlreadyAssessedError]
    assert (System.objects.count(), Assessment.objects.count()) == (1, 3)


def test_an_assessment_can_be_started_while_its_systems_only_other_is_discarded(cast, seed):
    discard = partial(revisions.discard_draft, cast.lead, start(cast.lead, NOW).pk, NOW)
    race(seed, discard, partial(start, cast.lead, NOW, model="b-1"))
    assert list(System.objects.values_list("assessments__model", flat=True)) == ["b-1"]
