"""What a team has confirmed about a tool definition, wherever it did so."""

from django.db import models

from teams.models import Team


class KnownTool(models.Model):
    """The latest that was said of one confirmed definition. It is only ever a suggestion to another draft."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="+", db_index=False)
    fingerprint = models.CharField(max_length=64)
    server = models.TextField(blank=True)
    confirmed_in = models.TextField()  # the system's name
    values = models.JSONField()  # fields of `checklists.tools.Tool`

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "fingerprint"], name="each_known_tool_once")]
