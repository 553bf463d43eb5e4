"""A requirement's comments."""

import pytest
from django.utils import timezone

from assessments.models import Comment
from tests.assessments.views.pages import requirement


@pytest.fixture
def talked_over(cast, draft):
    Comment.objects.bulk_create(
        Comment(assessment=draft, requirement=2, author=cast.lead, text=str(number), at=timezone.now())
        for number in range(101)
    )
    return draft


def test_a_long_thread_opens_at_its_latest_comments(lead, talked_over):
    page = requirement(lead, talked_over, 2)
    assert [int(comment.text) for comment in page.context["comments"]] == list(range(75, 101))
    assert 'href="?comments=3#comments"' in page.text


def test_the_pages_of_a_thread_hold_each_comment_once(lead, talked_over):
    url = f"{talked_over.get_absolute_url()}requirements/2/"
    pages = [lead.get(url, {"comments": number}).context["comments"] for number in range(1, 5)]
    assert [int(comment.text) for page in pages for comment in page] == list(range(101))
