"""Two pipelines answer one question at once."""

from functools import partial

import pytest

from tests import building
from tests.assessments.story import logged
from tests.calling import Caller
from tests.resilience.racing import race

SAVES = 10


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_overwriting_an_answer_never_meets_a_conflict(cast, seed):
    path = f"assessments/{building.start(cast.lead).pk}/answers/rollback_owner"

    def write(caller, name):
        bodies = ({"value": f"{name} {n}", "overwrite": True} for n in range(SAVES))
        return [caller.send(path, body, "PUT").status_code for body in bodies]

    assert race(seed, *(partial(write, Caller(cast.lead), name) for name in "AB")) == [[200] * SAVES] * 2
    assert logged("answer.saved") == 2 * SAVES
