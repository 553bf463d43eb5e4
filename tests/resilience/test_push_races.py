"""Pushes that meet each other, a review or a revocation end in one right state, whichever comes first."""

from functools import partial

import pytest

from assessments.models import Admission, Assessment, Result
from fieldkit.errors import UserError
from tests import building
from tests.assessments import gating
from tests.assessments.pushing import LATER, A, B, clean_runs, confirm_tools, minute, push_one, reworded
from tests.assessments.story import NOW
from tests.resilience.racing import race

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.slow]

FAILING = [building.injection_file(minute(2), successes=90, attempts=100)]


@pytest.fixture
def routine(cast):
    return building.decide(cast, now=NOW, prompts=A, routine=True).assessment


def test_two_first_pushes_make_one_assessment(cast, seed):
    ends = race(seed, *[partial(push_one, cast, A, clean_runs())] * 2)
    assert [end.status for end in ends] == ["needs_signature"] * 2
    assert (Assessment.objects.count(), Result.objects.count()) == (1, 2)


def test_two_pushes_of_one_edit_admit_it_once(cast, seed, routine):
    ends = race(seed, *[partial(push_one, cast, B, clean_runs())] * 2)
    assert (sorted(end.status for end in ends), Admission.objects.count()) == (["admitted", "covered"], 1)
    assert cast.reviewer.notices.filter(text__contains="prompt edit").count() == 1


def test_a_failing_run_beside_clean_ones_leaves_the_build_uncovered(cast, seed, routine):
    race(seed, partial(push_one, cast, B, clean_runs()), partial(push_one, cast, B, FAILING))
    assert gating.ask(cast, LATER, prompts=B) != "yes"


def test_a_signature_does_not_keep_a_build_that_fails_meanwhile(cast, seed, routine):
    push_one(cast, B, clean_runs())
    push_one(cast, A, clean_runs(3), tools=reworded())
    confirm_tools(cast, routine)
    revision = building.submit(cast.lead, routine, now=LATER)
    signing = partial(building.sign, cast.reviewer, revision, LATER, keep_builds=True)
    _, pushed = race(seed, signing, partial(push_one, cast, B, FAILING))
    assert not isinstance(pushed, UserError)
    assert [gating.ask(cast, LATER, prompts=prompts) == "yes" for prompts in (A, B)] == [True, False]
