from collections.abc import Collection, Iterable
from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal

from teams.models import Member, Notice

notified = Signal()  # sent with `notices`, inside the transaction that creates them


def notify_members(member_ids: Iterable[int], text: str, path: str) -> None:
    """Put a notice in each member's inbox, and mail it. Call it inside the transaction that makes the change.

    News that the team's channels should hear too goes through `outbox.announcements.announce_news` instead.
    """
    notices = Notice.objects.bulk_create(Notice(member_id=pk, text=text, path=path) for pk in sorted(set(member_ids)))
    notified.send(Notice, notices=notices)


def mark_read(notices: QuerySet[Notice], now: datetime) -> None:
    notices.filter(read_at=None).update(read_at=now)


def mark_read_on_commit(members: QuerySet[Member], paths: Collection[str], now: datetime) -> None:
    """When this transaction commits, mark the members' existing notices about those pages as read."""
    earlier = list(Notice.objects.filter(member__in=members, read_at=None, path__in=paths).values_list("pk", flat=True))
    if earlier:
        transaction.on_commit(lambda: mark_read(Notice.objects.filter(pk__in=earlier), now), robust=True)


class Roster:
    """The ids of a team's active members, by role."""

    def __init__(self, team_id: int) -> None:
        active = Member.objects.filter(team=team_id, is_active=True, user__is_active=True)
        members = list(active.only("is_lead", "is_reviewer", "is_admin"))
        self.everyone = {member.pk for member in members}
        self.leads = {member.pk for member in members if member.is_lead}
        self.reviewers = {member.pk for member in members if member.is_reviewer}
        self.admins = {member.pk for member in members if member.is_admin}

    def minders(self, owner_id: int) -> set[int]:
        """Who is responsible for what a member owns: the owner if still a lead, else the leads, else the admins."""
        if owner_id in self.leads:
            return {owner_id}
        return self.leads or self.admins
