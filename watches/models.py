from functools import cached_property

from django.db import models
from django.urls import reverse
from django.utils import timezone

from formats.content.facts import SourceFacts
from formats.content.reading import Scope
from teams.models import Member, Team


class Kind(models.TextChoices):
    SNAPSHOT = "snapshot"
    PRICING = "pricing"
    SYSTEM_CARD = "system-card", "System card"
    OTHER = "other"


class Source(models.Model):
    """A watched document, shared by a team's assessments. Its address and scope never change."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="sources")
    kind = models.CharField(max_length=20, choices=Kind)
    name = models.CharField(max_length=200)
    url = models.TextField(blank=True)  # empty for an uploaded source, which is not watched
    model = models.CharField(max_length=200, blank=True)  # the model that it is scoped to, if any
    owner = models.ForeignKey(Member, models.PROTECT, related_name="+")
    current = models.ForeignKey("Version", models.PROTECT, null=True, related_name="+")
    read_at = models.DateTimeField()  # when it was last read successfully
    checked_at = models.DateTimeField(default=timezone.now)  # when it was last tried
    due_at = models.DateTimeField(default=timezone.now, db_index=True)
    queued_at = models.DateTimeField(null=True)  # set while a check waits for a worker
    outage_since = models.DateTimeField(null=True)
    outage_reason = models.TextField(blank=True)
    outage_sha256 = models.CharField(max_length=64, blank=True)  # what came back, if anything did

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["team", "kind", "url", "model"], condition=~models.Q(url=""), name="one_source_an_address"
            )
        ]

    def get_absolute_url(self) -> str:
        return reverse("source", args=[self.pk])

    @property
    def scope(self) -> Scope:
        return Scope(self.kind, self.model)

    @property
    def latest(self) -> "Version":
        """`current`, which is empty only inside the transaction that adds the source."""
        assert self.current is not None
        return self.current

    def end_outage(self) -> None:
        self.outage_since, self.outage_reason, self.outage_sha256 = None, "", ""


class Version(models.Model):
    """A source gets a new version when, and only when, what it says changes. A to B and back to A makes three."""

    source = models.ForeignKey(Source, models.PROTECT, related_name="versions")
    number = models.PositiveIntegerField()
    raw_sha256 = models.CharField(max_length=64)
    content_sha256 = models.CharField(max_length=64)
    facts_json = models.TextField(default="{}")
    seen_at = models.DateTimeField()
    filename = models.CharField(max_length=255, blank=True)  # of an upload

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "number"], name="one_version_a_number")]

    @cached_property
    def facts(self) -> SourceFacts:
        return SourceFacts.model_validate_json(self.facts_json)
