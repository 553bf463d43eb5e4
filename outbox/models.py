from uuid import uuid4

from django.db import models
from django.db.models import Q
from django.utils import timezone

from teams.models import Member, Notice, Team

LISTED = 100  # the most subjects that a message names


class Kind(models.TextChoices):
    SLACK = "slack"
    TEAMS = "teams", "Microsoft Teams"
    WEBHOOK = "webhook"


class Channel(models.Model):
    """An address that hears a team's events. Only `outbox.channels` reads or writes what is encrypted."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="channels")
    kind = models.CharField(max_length=10, choices=Kind)
    name = models.CharField(max_length=120)
    host = models.TextField()  # all of the address that is ever shown
    encrypted_address = models.TextField()
    encrypted_secret = models.TextField(blank=True)  # signs a webhook's messages
    delivered_at = models.DateTimeField(null=True)


class Recipient(models.Model):
    """How a member is told. One with no row gets mail, and has never been reminded."""

    member = models.OneToOneField(Member, models.CASCADE, primary_key=True, related_name="recipient")
    wants_mail = models.BooleanField(default=True)
    reminded_at = models.DateTimeField(null=True)


class Message(models.Model):
    """Something still to be sent, by mail to a member or to a channel. It is deleted once it has been."""

    uid = models.UUIDField(default=uuid4)  # the same on every attempt, so that a receiver can drop a repeat
    member = models.ForeignKey(Member, models.CASCADE, null=True, related_name="+")
    channel = models.ForeignKey(Channel, models.CASCADE, null=True, related_name="messages")
    event = models.CharField(max_length=40, blank=True)
    text = models.TextField()
    path = models.CharField(max_length=200)
    subjects = models.JSONField(default=list)  # the first of those that it is about, each with a title and a path
    counts = models.JSONField(default=dict)  # of all of them, by event
    at = models.DateTimeField(default=timezone.now)

    # Until its first attempt, more news of the same change joins it, and its notice.
    change = models.TextField(blank=True)
    change_paths = models.JSONField(default=list)  # at most two of those that the news came with
    notice = models.ForeignKey(Notice, models.SET_NULL, null=True, related_name="+")

    due_at = models.DateTimeField(null=True, default=timezone.now, db_index=True)  # empty once given up
    claimed_until = models.DateTimeField(null=True)
    attempts = models.PositiveIntegerField(default=0)
    failure = models.TextField(blank=True)
    failed_at = models.DateTimeField(null=True)
    reported = models.BooleanField(default=False)  # the admins know of its outage

    class Meta:
        constraints = [
            models.CheckConstraint(condition=Q(member=None) ^ Q(channel=None), name="to_a_member_or_a_channel")
        ]

    @property
    def count(self) -> int:
        return sum(self.counts.values())
