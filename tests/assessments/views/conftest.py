"""Fixtures for the tests of the assessment pages."""

import pytest

from tests import building


@pytest.fixture
def lead(cast, client_of):
    return client_of(cast.lead)


@pytest.fixture
def draft(cast):
    return building.start(cast.lead)
