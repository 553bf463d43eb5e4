"""Each change and its ledger entry stand or fall together, whoever else is writing."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.apps import apps
from django.db import DatabaseError, connection

from assessments import answers, reopening, review, starting, submitting
from assessments.changing import Refusal
from assessments.drafting import Conflict, token
from assessments.models import Cause, Signature
from ledger import chain
from ledger.models import Entry
from teams.models import Notice, Role
from tests.assessments.story import DEARER, NOW, logged, publish, states, told
from tests.building import answer, build, confirm, decide, fresh, sign, start, submit


def everything():
    return [
        list(model.objects.order_by("pk").values())
        for model in [*apps.get_app_config("assessments").get_models(), Notice]
    ]


def full_ledger(execute, sql, *args):
    if sql.startswith('INSERT INTO "ledger_entry"'):
        raise DatabaseError("The disk is full.")
    return execute(sql, *args)


def test_each_step_of_a_life_writes_its_entries_or_does_not_happen(cast):
    def step(change, *actions):
        before, last = everything(), Entry.objects.order_by("pk").last().pk
        with connection.execute_wrapper(full_ledger), pytest.raises(DatabaseError):
            change()
        assert everything() == before
        done = change()
        assert tuple(Entry.objects.filter(pk__gt=last).order_by("pk").values_list("action", flat=True)) == actions
        return done

    def submitted():
        return step(lambda: submit(lead, draft, "deploy", NOW), "revision.submitted")

    lead, reviewer, draft = cast.lead, cast.reviewer, build(cast.lead, NOW)
    step(lambda: start(lead, NOW, system="Another agent"), "assessment.started")
    step(lambda: answer(lead, draft, "cost_limit", "3", NOW), "answer.saved")
    revision = submitted()
    step(lambda: submitting.withdraw(lead, draft.pk, revision.sha256, NOW), "revision.withdrawn")
    revision = submitted()
    step(lambda: review.reject(reviewer, draft.pk, revision.sha256, "No.", NOW), "revision.rejected")
    revision = submitted()
    step(lambda: sign(reviewer, revision, NOW), "revision.signed", "decision.in_force")
    publish(cast, "pricing", DEARER)
    step(lambda: reopening.refresh([draft.pk], NOW), "decision.reopened")
    step(lambda: confirm(lead, draft, NOW), "requirement.confirmed")
    revision = submitted()
    step(lambda: sign(reviewer, revision, NOW), "revision.signed", "decision.superseded", "decision.in_force")
    step(lambda: review.revoke(lead, draft.pk, revision.sha256, "An incident.", NOW), "decision.revoked")
    step(lambda: starting.start_revision(lead, draft.pk, NOW), "revision.started")
    step(lambda: starting.discard_draft(lead, draft.pk, NOW), "revision.discarded")
    assert chain.verify(cast.team.pk).intact


def test_a_reopening_that_fails_is_found_by_the_next_sweep(cast):
    assessment = decide(cast, now=NOW).assessment
    publish(cast, "pricing", DEARER)
    with connection.execute_wrapper(full_ledger):
        reopening.sweep(NOW)
    assert states(assessment) == ["in_force"]
    reopening.sweep(NOW)
    assert states(assessment) == ["reopened", "draft"]


def race(*changes):
    """Start the changes together, each on its own connection. Returns what each returned, or its refusal."""
    barrier = Barrier(len(changes))

    def run(change):
        try:
            barrier.wait()
            return change()
        except Refusal as refusal:
            return refusal
        finally:
            connection.close()

    with ThreadPoolExecutor(len(changes)) as pool:
        return list(pool.map(run, changes))


@pytest.mark.django_db(transaction=True)
class TestRaces:
    def test_a_double_click_and_a_second_reviewer_make_one_signature(self, cast):
        revision = submit(cast.lead, build(cast.lead, NOW), "deploy", NOW)
        second = cast.join("Second", Role.REVIEWER)
        race(*(lambda who=who: sign(who, revision, NOW) for who in (cast.reviewer, cast.reviewer, second)))
        assert (Signature.objects.count(), logged("decision.in_force")) == (1, 1)

    def test_of_an_approval_and_a_withdrawal_one_wins(self, cast):
        revision = submit(cast.lead, start(cast.lead, NOW), "wait", NOW)
        race(
            lambda: sign(cast.reviewer, revision, NOW),
            lambda: submitting.withdraw(cast.lead, revision.assessment_id, revision.sha256, NOW),
        )
        assert (states(revision.assessment), Signature.objects.count()) in [(["in_force"], 1), (["draft"], 0)]

    def test_of_two_saves_of_one_answer_one_conflicts_and_no_other_answer_is_lost(self, cast):
        draft = start(cast.lead, NOW)
        saves = [("fallback", "off"), ("fallback", "another"), ("access", "yes"), ("cost_limit", "2")]
        ends = race(*(lambda s=s: answers.save_answer(cast.lead, draft.pk, *s, token(""), NOW) for s in saves))
        assert sum(isinstance(end, Conflict) for end in ends) == 1
        assert set(fresh(draft).working.content.answers) == {"fallback", "access", "cost_limit"}

    def test_several_workers_reopen_once(self, cast):
        assessment = decide(cast, now=NOW).assessment
        publish(cast, "pricing", DEARER)
        race(*[lambda: reopening.refresh([assessment.pk], NOW)] * 4)
        assert (Cause.objects.count(), logged("decision.reopened"), told(cast.lead, "re-opened")) == (1, 1, 1)
        assert (states(assessment), chain.verify(cast.team.pk).intact) == (["reopened", "draft"], True)
