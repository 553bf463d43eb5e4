"""Each change and its ledger entry stand or fall together. Changes that meet are in tests/resilience."""

import pytest
from django.apps import apps
from django.db import DatabaseError, connection

from assessments.services import reopening, review, revisions, revocations, submissions
from ledger import chain
from ledger.models import Entry
from teams.models import Notice
from tests.assessments.story import DEARER, NOW, publish, states
from tests.building import answer, build, confirm, decide, sign, start, submit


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
    step(lambda: submissions.withdraw(lead, draft.pk, revision.sha256, NOW), "revision.withdrawn")
    revision = submitted()
    step(lambda: review.reject(reviewer, draft.pk, revision.sha256, "No.", NOW), "revision.rejected")
    revision = submitted()
    step(lambda: sign(reviewer, revision, NOW), "revision.signed", "decision.in_force")
    publish(cast, "pricing", DEARER)
    step(lambda: reopening.refresh([draft.pk], NOW), "decision.reopened")
    step(lambda: confirm(lead, draft, NOW), "requirement.confirmed")
    revision = submitted()
    step(lambda: sign(reviewer, revision, NOW), "revision.signed", "decision.superseded", "decision.in_force")
    step(lambda: revocations.revoke(lead, draft.pk, revision.sha256, "An incident.", NOW), "decision.revoked")
    step(lambda: revisions.start_revision(lead, draft.pk, NOW), "revision.started")
    step(lambda: revisions.discard_draft(lead, draft.pk, NOW), "revision.discarded")
    assert chain.verify_chain(cast.team.pk).intact


def test_a_reopening_that_fails_is_found_by_the_next_sweep(cast):
    assessment = decide(cast, now=NOW).assessment
    publish(cast, "pricing", DEARER)
    with connection.execute_wrapper(full_ledger):
        reopening.sweep(NOW)
    assert states(assessment) == ["in_force"]
    reopening.sweep(NOW)
    assert states(assessment) == ["reopened", "draft"]
