"""Retirement dates that leads typed in, and what the sweep has done about all dates."""

from django.db import models

from teams.models import Member, Team


class TypedRetirement(models.Model):
    """A date from outside any source, such as a vendor's mail."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="+", db_index=False)
    model = models.CharField(max_length=200)
    on = models.DateField()
    note = models.TextField()  # where the date comes from
    by = models.ForeignKey(Member, models.PROTECT, related_name="+")
    at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "model"], name="one_typed_date_a_model")]


class SweptRetirements(models.Model):
    """A team's retirements as the sweep last acted on them."""

    team = models.OneToOneField(Team, models.PROTECT, primary_key=True, related_name="+")
    etags = models.JSONField(default=dict)  # by model id
