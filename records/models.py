from django.db import models
from django.db.models import Q

from assessments.models import Revision


class Record(models.Model):
    """The PDF of a signed revision. The row appears with the first attempt to render it."""

    revision = models.OneToOneField(Revision, models.PROTECT, related_name="record")
    sha256 = models.CharField(max_length=64, blank=True)  # of the stored PDF; once set, it never changes
    stored_at = models.DateTimeField(null=True)
    attempts = models.PositiveIntegerField(default=0)
    retry_at = models.DateTimeField(null=True, db_index=True)
    failure = models.TextField(blank=True)  # why the last attempt failed

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(sha256="", stored_at=None) | (~Q(sha256="") & Q(stored_at__isnull=False, retry_at=None)),
                name="stored_or_pending",
            )
        ]
