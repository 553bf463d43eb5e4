from datetime import datetime

from django.db import transaction

from assessments.changing import Refusal
from assessments.models import Assessment
from teams.access import require
from teams.models import Member, Role
from teams.notices import notify

LONGEST = 10_000


def add_comment(member: Member, assessment: Assessment, requirement: int, text: str, now: datetime) -> None:
    """Comments stand beside the revisions and are not signed, so a reviewer can make one and still approve."""
    require(member, Role.LEAD, Role.REVIEWER, Role.ADMIN)
    if not 0 < len(text.strip()) <= LONGEST:
        raise Refusal(f"A comment has between 1 and {LONGEST:,} characters.")
    with transaction.atomic():
        thread = assessment.comments.filter(requirement=requirement)
        told = {assessment.owner_id, *thread.values_list("author", flat=True)} - {member.pk}
        assessment.comments.create(requirement=requirement, author=member, text=text.strip(), at=now)
        news = f"{member.name} commented on requirement {requirement} of {assessment.title}."
        notify(told, news, f"{assessment.get_absolute_url()}requirements/{requirement}/#comments")
