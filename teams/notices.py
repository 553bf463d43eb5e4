from collections.abc import Collection, Iterable
from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal

from teams.models import Member, Notice

notified = Signal()  # with `notices`, inside their transaction


def notify(member_ids: Iterable[int], text: str, path: str) -> None:
    """Put a notice in each member's inbox, and mail it. Call it inside the transaction that made the news.

    News that the team's channels should hear too goes through `outbox.announcements.announce` instead.
    """
    notices = Notice.objects.bulk_create(Notice(member_id=pk, text=text, path=path) for pk in sorted(set(member_ids)))
    notified.send(Notice, notices=notices)


def mark_read(notices: QuerySet[Notice], now: datetime) -> None:
    notices.filter(read_at=None).update(read_at=now)


def settle(members: QuerySet[Member], paths: Collection[str], now: datetime) -> None:
    """Once this transaction commits, the members' earlier notices about those pages ask for nothing any more."""
    earlier = list(Notice.objects.filter(member__in=members, read_at=None, path__in=paths).values_list("pk", flat=True))
    if earlier:
        transaction.on_commit(lambda: mark_read(Notice.objects.filter(pk__in=earlier), now), robust=True)


class Roster:
    """The ids of a team's active members, by role."""

    def __init__(self, team_id: int) -> None:
        active = Member.objects.filter(team=team_id, is_active=True, user__is_active=True)
        members = list(active.only("is_lead", "is_reviewer", "is_admin"))
        self.everyone = {one.pk for one in members}
        self.leads = {one.pk for one in members if one.is_lead}
        self.reviewers = {one.pk for one in members if one.is_reviewer}
        self.admins = {one.pk for one in members if one.is_admin}

    def minders(self, owner_id: int) -> set[int]:
        """Who must act for an owner: they, while they are a lead, or else the leads, or else the admins."""
        return {owner_id} & self.leads or self.leads or self.admins
