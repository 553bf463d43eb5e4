"""The versions of the checklist that teams have used."""

from functools import lru_cache

from django.db import models

from checklists.checklist import Checklist, parse
from teams.models import Team


class ChecklistVersion(models.Model):
    """A checklist file, stored under its hash. Each revision keeps the version that it was assessed with."""

    sha256 = models.CharField(max_length=64, primary_key=True)
    text = models.TextField()


@lru_cache(maxsize=64)
def get_checklist(sha256: str) -> Checklist:
    """Cached, since the text stored under a hash never changes and a `Checklist` is immutable."""
    return parse(ChecklistVersion.objects.get(pk=sha256).text)


class Adoption(models.Model):
    """A team's switch to a checklist of its own. Drafts use the latest."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="adoptions")
    version = models.ForeignKey(ChecklistVersion, models.PROTECT, related_name="+")
    adopted_by = models.TextField()
    at = models.DateTimeField()
