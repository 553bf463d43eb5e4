from functools import cached_property

from django.db import models
from pydantic import TypeAdapter

from formats.documents import Reading
from teams.models import Member, Team

READING: TypeAdapter[Reading] = TypeAdapter(Reading)


class Evidence(models.Model):
    """A file or a link in a team's library. It never changes, so a revision that cites it keeps its meaning."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="evidence")
    name = models.TextField()
    sha256 = models.CharField(max_length=64, blank=True)  # empty for a link
    size = models.BigIntegerField(default=0)
    url = models.TextField(blank=True)
    kind = models.CharField(max_length=20)  # the reading's kind; "plain" for a link
    summary = models.TextField()  # the reading in a line: "JUnit · 14 passed, 0 failed"
    reading_json = models.TextField()
    entered = models.BooleanField(default=False)  # typed into a form, so a person's word
    proof = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")  # what backs a typed-in result
    added_by = models.ForeignKey(Member, models.PROTECT, related_name="+")
    added_at = models.DateTimeField()

    @cached_property
    def reading(self) -> Reading:
        return READING.validate_json(self.reading_json)
