"""What happens elsewhere after a page was drawn is not acted on unseen, and loses nothing that was typed."""

import pytest
from django.urls import reverse
from django.utils import timezone

from assessments.services import bad_news, review, revisions
from fieldkit.errors import UserError
from tests import building
from tests.vendor import Reply
from watches import polling


def test_a_signer_must_see_a_source_that_began_to_fail_and_the_signature_keeps_that(cast, vendor):
    revision = building.submit(cast.lead, building.build(cast.lead, vendor=vendor))
    vendor.serve("/system-card.html", Reply("Gone", status=404))
    polling.check(revision.frozen.content.pins["system-card"].source, timezone.now())
    with pytest.raises(UserError, match="Bad news has come in"):
        building.sign(cast.reviewer, revision)
    signed = building.sign(cast.reviewer, revision, seen=review.bad_news_etag(bad_news.since_submission(revision)))
    assert bad_news.shown_at_signing(signed)[0].title.startswith("System card: unreadable since")


def test_a_comment_on_a_discarded_assessment_is_shown_with_who_discarded_it(cast, client_of):
    assessment = building.start(cast.lead)
    revisions.discard_draft(cast.lead, assessment.pk, timezone.now())
    address, typed = reverse("comment", args=[assessment.pk, 1]), {"text": "Half a thought"}
    page = client_of(cast.reviewer).post(address, typed).text
    assert ("Lead has discarded this assessment" in page, "Half a thought" in page) == (True, True)
    assert client_of(cast.outsider).post(address, typed).status_code == 404
