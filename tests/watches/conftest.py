import pytest
from django.utils import timezone

from tests.vendor import MODEL
from watches.polling import check
from watches.sources import add_address


@pytest.fixture
def watch(cast, vendor):
    def add(kind, path, model=MODEL):
        return add_address(cast.lead, kind, f"The {kind}", vendor.url(path), model, timezone.now())

    return add


@pytest.fixture
def card(watch):
    return watch("system-card", "/system-card.html")


@pytest.fixture
def recheck(vendor):
    """Have the vendor give these replies at the source's address, check it, and return the verdict."""

    def run(source, *replies):
        vendor.serve(source.url.removeprefix(vendor.url("")), *replies)
        verdict = check(source.pk, timezone.now())
        source.refresh_from_db()
        return verdict

    return run
