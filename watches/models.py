from functools import cached_property

from django.db import models

from formats.content.facts import SourceFacts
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


class Version(models.Model):
    """A source gets a new version when, and only when, what it says changes. A to B and back to A makes three."""

    source = models.ForeignKey(Source, models.PROTECT, related_name="versions")
    number = models.PositiveIntegerField()
    raw_sha256 = models.CharField(max_length=64)
    content_sha256 = models.CharField(max_length=64)
    facts_json = models.TextField(default="{}")
    seen_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "number"], name="one_version_a_number")]

    @cached_property
    def facts(self) -> SourceFacts:
        return SourceFacts.model_validate_json(self.facts_json)
