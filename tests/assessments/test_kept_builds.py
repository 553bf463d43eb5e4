"""Signing a new build must not break the branch that still ships the old one."""

from datetime import timedelta

import pytest

from assessments.models import CoveredBuild, Revision
from assessments.services import coverage, kept_builds
from teams import membership
from teams.models import Role
from tests import building
from tests.assessments import gating
from tests.assessments.gating import SIX_OF_NINE, ask
from tests.assessments.pushing import LATER, A, B, C, clean_runs, confirm_tools, minute, push_one, reworded
from tests.assessments.story import NOW


@pytest.fixture
def signed(cast):
    return building.decide(cast, now=NOW, prompts=A, routine=True).assessment


def submit(cast, assessment, prompts=A, tools=None, start=9, now=LATER, edit=None, **terms):
    """The next revision, in review with reworded tools unless given others."""
    push_one(cast, prompts, clean_runs(start), now, tools=tools or reworded())
    confirm_tools(cast, assessment, now)
    if edit:
        building.edit_tool(cast.lead, assessment, edit[0], edit[1], now, **edit[2])
    return Revision.objects.get(pk=building.submit(cast.lead, assessment, now=now, **{"routine": True} | terms).pk)


def sign(cast, revision, now=LATER):
    return building.sign(cast.reviewer, revision, now, keep_builds=True)


def test_the_old_build_ships_for_fourteen_days_after_a_new_one_is_signed(cast, signed):
    sign(cast, submit(cast, signed))
    end = LATER + timedelta(14)
    assert ask(cast, LATER, prompts=A, tools=reworded()) == "yes"
    assert ask(cast, end - timedelta(seconds=1), prompts=A) == "yes"
    assert "kept from the decision before only until" in ask(cast, end, prompts=A)


def test_admitted_builds_are_kept_too(cast, signed):
    push_one(cast, B, clean_runs())
    sign(cast, submit(cast, signed))
    assert [ask(cast, LATER, prompts=prompts) == "yes" for prompts in (A, B, C)] == [True, True, False]


def test_old_prompts_do_not_ship_with_the_new_tools(cast, signed):
    sign(cast, submit(cast, signed, C))
    assert ask(cast, LATER, prompts=A, tools=reworded()) != "yes"


def test_the_reviewer_can_untick_it(cast, signed):
    building.sign(cast.reviewer, submit(cast, signed), LATER, keep_builds=False)
    assert ask(cast, LATER, prompts=A) != "yes"


def test_one_signer_of_two_can_untick_it(cast, signed):
    second = cast.join("Second reviewer", Role.REVIEWER)
    membership.change_team(cast.admin, cast.team.name, 2, membership.describe_team(cast.team), NOW)
    cast.lead.team.refresh_from_db()
    revision = submit(cast, signed)
    building.sign(second, revision, LATER, keep_builds=False)
    assert sign(cast, revision).state == "in_force"
    assert ask(cast, LATER, prompts=A) != "yes"


def test_it_lasts_no_longer_than_the_old_decision_would_have(cast):
    signed = building.decide(cast, now=NOW, days=3, prompts=A).assessment
    sign(cast, submit(cast, signed))
    assert [ask(cast, NOW + timedelta(days), prompts=A) == "yes" for days in (3, 4)] == [True, False]


def test_a_further_signature_does_not_prolong_it(cast, signed):
    sign(cast, submit(cast, signed))
    week = LATER + timedelta(7)
    sign(cast, gating.renew(cast, signed, week), week)
    assert [ask(cast, LATER + timedelta(days), prompts=A) == "yes" for days in (13, 14)] == [True, False]


def test_it_holds_only_at_stages_that_both_decisions_open(cast):
    signed = building.decide(cast, "trial", NOW, prompts=A).assessment
    sign(cast, submit(cast, signed))
    assert [ask(cast, LATER, prompts=A, stage=stage) == "yes" for stage in ("trial", "production")] == [True, False]


def test_nothing_is_kept_from_a_decision_whose_gate_was_closed(cast, signed):
    push_one(cast, A, [building.benchmark_file(minute(1), grid=SIX_OF_NINE)])
    revision = submit(cast, signed)
    assert kept_builds.builds_to_keep(revision, LATER) == []


@pytest.mark.parametrize(
    "change",
    [
        {"outcome": "contain"},
        {"edit": ("search_orders", "class", {"access": "gated"}), "outcome": "wait"},
        {"edit": ("fetch_url", "hosts", {"hosts": []})},
        {"edit": ("issue_refund", "bound:amount_cents", {"maximum": 100})},
        {"tools": building.tools_file(building.AMOUNT | {"maximum": 100})},
    ],
)
def test_it_is_not_offered_if_the_new_revision_restricts_an_allowed_tool(cast, signed, change):
    assert kept_builds.builds_to_keep(submit(cast, signed, **change), LATER) == []


def test_it_is_offered_if_a_bound_only_widens(cast, signed):
    assert kept_builds.builds_to_keep(submit(cast, signed, tools=building.tools_file(gating.WIDER)), LATER)


def test_it_is_not_offered_if_the_new_build_covers_the_old_anyway(cast, signed):
    assert kept_builds.builds_to_keep(Revision.objects.get(pk=gating.renew(cast, signed, LATER).pk), LATER) == []


def test_a_failing_run_on_a_kept_build_bars_it_alone(cast, signed):
    sign(cast, submit(cast, signed))
    push_one(cast, A, [building.benchmark_file(minute(20), grid=SIX_OF_NINE)])
    assert "no longer covered" in ask(cast, LATER, prompts=A)
    assert ask(cast, LATER, prompts=A, tools=reworded()) == "yes"


def test_a_withdrawal_from_a_page_drawn_before_the_signature_reaches_the_kept_build(cast, signed):
    push_one(cast, B, clean_runs())
    shown = CoveredBuild.objects.get().pk
    sign(cast, submit(cast, signed))
    coverage.withdraw_build(cast.reviewer, signed.pk, shown, "It promises too much.", LATER)
    assert "It promises too much" in ask(cast, LATER, prompts=B)


def test_a_kept_prompt_edit_is_admitted_anew_by_new_runs(cast, signed):
    push_one(cast, B, clean_runs())
    gating.revise(cast, signed, LATER)
    sign(cast, building.submit(cast.lead, signed, now=LATER, routine=True))
    assert push_one(cast, B).status == "admitted"
    assert ask(cast, LATER + timedelta(20), prompts=B) == "yes"


def test_once_prompts_are_first_pinned_only_those_ship_with_the_old_tools(cast):
    signed = building.decide(cast, now=NOW).assessment
    sign(cast, submit(cast, signed))
    assert [ask(cast, LATER, prompts=prompts) == "yes" for prompts in (A, C, None)] == [True, False, False]
