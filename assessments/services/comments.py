from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse

from assessments.models import Assessment, Comment
from assessments.services.locks import require_team
from assessments.services.validation import required_text
from teams.access import require_role
from teams.models import Member, Role
from teams.notices import notify_members


def thread(assessment_id: int, requirement: int) -> QuerySet[Comment]:
    comments = Comment.objects.filter(assessment=assessment_id, requirement=requirement)
    return comments.select_related("author__user").order_by("pk")


def add_comment(member: Member, assessment: Assessment, requirement: int, text: str, now: datetime) -> None:
    """Notifies the owner and earlier commenters. Comments are not signed, so a reviewer may still approve."""
    require_role(member, Role.LEAD, Role.REVIEWER, Role.ADMIN)
    require_team(member, assessment)
    text = required_text(text, "Write the comment first.")
    with transaction.atomic():
        commenters = thread(assessment.pk, requirement).order_by().values_list("author", flat=True).distinct()
        told = {assessment.owner_id, *commenters} - {member.pk}
        assessment.comments.create(requirement=requirement, author=member, text=text, at=now)
        news = f"{member.name} commented on requirement {requirement} of {assessment.title}."
        notify_members(told, news, reverse("requirement", args=[assessment.pk, requirement], fragment="comments"))
