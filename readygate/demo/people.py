"""The demo's team: one person for each role that a visitor can take."""

from datetime import datetime

from django.contrib.auth.hashers import make_password

from teams.credentials import demo_password
from teams.membership import add_member, found_team
from teams.models import Member, Role, User

ROLES = (Role.LEAD, Role.REVIEWER, Role.AUDITOR)


def email_of(role: str) -> str:
    return f"{role}@example.com"


def find_member(role: Role) -> Member:
    """In the demo's own team, which is the first that they joined."""
    return Member.objects.filter(user__email=email_of(role)).earliest("pk")


def create_members(now: datetime) -> dict[Role, Member]:
    hashed = make_password(demo_password())  # slow, so done once for all three
    users = {role: User(email=email_of(role), name=f"Demo {role}", password=hashed) for role in ROLES}
    lead = found_team("Example team", users.pop(Role.LEAD), now, [Role.LEAD])
    others = {role: add_member(lead.team, user, [role], lead.signed_as, now) for role, user in users.items()}
    return {Role.LEAD: lead, **others}
