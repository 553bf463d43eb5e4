"""A requirement's comments, a page at a time."""

from django.core.paginator import Page, Paginator

from assessments.models import Assessment, Comment
from assessments.services import comments

PAGE_SIZE = 25


def comments_page(assessment: Assessment, requirement: int, number: str | None) -> "Page[Comment]":
    """Oldest first. With no number it is the last page, which takes in a short remainder to keep a reply in context."""
    pages = Paginator(comments.thread(assessment.pk, requirement), PAGE_SIZE, orphans=PAGE_SIZE - 1)
    return pages.get_page(number or pages.num_pages)
