"""Assigning a requirement to a lead. They are notified, and every other lead can still edit it."""

from datetime import datetime

from django.db.models import QuerySet
from django.urls import reverse

from assessments.models import Assessment
from assessments.services.history import log_change
from assessments.services.locks import locked_by
from fieldkit.errors import UserError
from outbox.settling import ASSIGNED
from teams.models import Member, Role
from teams.notices import matter_key, notify_members


def leads(team_id: int) -> QuerySet[Member, tuple[int, str]]:
    """The id and name of each member who can be assigned a requirement."""
    members = Member.objects.filter(team=team_id, is_lead=True, is_active=True)
    return members.order_by("user__name").values_list("pk", "user__name")


def assignees(assessment: Assessment) -> dict[int, Member]:
    """By requirement number."""
    assignments = assessment.assignments.select_related("member__user") if assessment.assigned else []
    return {assignment.requirement: assignment.member for assignment in assignments}


def assign(member: Member, assessment_id: int, requirement: int, assignee_id: int | None, now: datetime) -> None:
    with locked_by(member, assessment_id, Role.LEAD, Role.ADMIN) as assessment:
        current = assessment.assignments.filter(requirement=requirement)
        if current.values_list("member", flat=True).first() == assignee_id:
            return
        current.delete()
        summary = f"Unassigned requirement {requirement}"
        if assignee_id is not None:
            assignee = Member.objects.filter(team=member.team_id, is_lead=True, is_active=True, pk=assignee_id).first()
            if assignee is None:
                raise UserError("A requirement can be assigned to one of the team's leads only.")
            assessment.assigned = True
            assessment.assignments.create(requirement=requirement, member=assignee)
            text = f"{member.name} asks you to take on requirement {requirement} of {assessment.title}."
            path = reverse("requirement", args=[assessment.pk, requirement])
            matter = matter_key(ASSIGNED, assessment.get_absolute_url())
            notify_members({assignee.pk} - {member.pk}, text, path, matter=matter)
            summary = f"Assigned requirement {requirement} to {assignee.name}"
        log_change(assessment, member, "requirement.assigned", summary, now, requirement=requirement)
