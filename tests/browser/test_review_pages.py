"""The pages that compare revisions pass axe, light and dark, and fit a phone."""

import pytest
from django.urls import reverse
from django.utils import timezone

from assessments.services import batches, review, submissions
from tests import building
from tests.assessments.pushing import confirm_tools
from tests.assessments.test_batches import reopened  # noqa: F401
from tests.browser.test_every_page import PHONE, faults
from tests.vendor import Reply
from watches.polling import check


@pytest.fixture
def addresses(cast, vendor, reopened):  # noqa: F811
    """The batch page, and those of a decision that was rejected, widened and submitted again."""
    (made, batch_url), source = reopened, cast.team.sources.get(kind="pricing")
    for assessment in (made["A"], made["B"], made["Waived"]):
        seen = submissions.content_etag(building.situation(assessment))
        batches.confirm_and_submit(cast.lead, assessment.pk, source, "Within our limits.", seen, timezone.now())
    assessment = building.fresh(made["A"])
    review.reject(cast.reviewer, assessment.pk, assessment.working.sha256, "Too dear.", timezone.now())
    building.answer(cast.lead, assessment, "cost_limit", "50")
    building.import_tools(cast.lead, assessment, building.tools_file(building.AMOUNT | {"maximum": 900_000}))
    confirm_tools(cast, assessment, timezone.now())
    building.confirm(cast.lead, assessment)
    again = building.submit(cast.lead, assessment, days=170)
    vendor.serve("/system-card.html", Reply("Gone", status=404))
    check(cast.team.sources.get(kind="system-card").pk, timezone.now())
    return {
        "batch": batch_url,
        "review": again.get_absolute_url(),
        "rejected": again.returned_submissions.get().get_absolute_url(),
        "signed": assessment.decision.get_absolute_url(),
        "submit": reverse("submit", args=[made["Dear"].pk]),
    }


@pytest.mark.django_db(transaction=True)
def test_comparisons_and_warnings_are_accessible_and_fit_a_phone(cast, client_of, addresses, live_server, page):
    cookies = client_of(cast.reviewer).cookies.items()
    page.context.add_cookies([{"name": name, "value": item.value, "url": live_server.url} for name, item in cookies])
    page.set_viewport_size(PHONE)
    found = {name: faults(page, live_server.url + address) for name, address in addresses.items()}
    assert found == {name: [] for name in addresses}
