"""Systems whose names are not in Latin letters, and slugs that an earlier release stored."""

import pytest

from assessments.services import gate, push
from fieldkit.errors import UserError
from tests import building
from tests.assessments import pushing

NAME, SLUG, EARLIER_SLUG = "हिंदी सहायक", "हिंदी-सहायक", "हद-सहयक"


def push_to(cast, slug):
    return push.push(cast.lead, push.Push(slug, [pushing.model_of(cast.lead, pushing.A)], []), pushing.LATER)


@pytest.fixture
def earlier(cast):
    assessment = building.start(cast.lead, system=NAME)
    cast.team.systems.update(slug=EARLIER_SLUG)
    return assessment


def test_a_hindi_name_keeps_its_vowels_in_its_slug(cast):
    assert building.start(cast.lead, system=NAME).system.slug == SLUG


def test_a_first_push_starts_a_system_with_a_hindi_slug(cast):
    push_to(cast, SLUG)
    assert cast.team.systems.get().slug == SLUG


def test_a_system_with_an_earlier_slug_is_found_by_its_name(cast, earlier):
    assert building.start(cast.lead, system=NAME, model="another").system == earlier.system


def test_an_earlier_slug_still_takes_pushes_and_questions(cast, earlier):
    push_to(cast, EARLIER_SLUG)
    assert gate.find_answering(cast.team.pk, EARLIER_SLUG, building.MODEL) == earlier
    assert building.working_content(earlier).prompts


def test_a_push_under_the_slug_that_a_name_would_get_now_is_told_the_stored_one(cast, earlier):
    with pytest.raises(UserError, match=f"has the slug {EARLIER_SLUG}"):
        push_to(cast, SLUG)
