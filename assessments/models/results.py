"""A system's results."""

from functools import cached_property

from django.db import models

from assessments.models.assessments import Assessment, System
from assessments.models.builds import Build
from evidence.models import Evidence
from fieldkit.documents import BenchmarkRun, Drill, InjectionRun
from teams.models import Member

FIGURES: dict[str, type[BenchmarkRun | InjectionRun | Drill]] = {
    "benchmark": BenchmarkRun,
    "injection": InjectionRun,
    "drill": Drill,
}


class Result(models.Model):
    """A benchmark run, an injection run or a drill of a system. Revisions cite it, and it is never deleted."""

    system = models.ForeignKey(System, models.PROTECT, related_name="results")
    fingerprint = models.CharField(max_length=64)  # a hash of its figures, whatever file they came in
    kind = models.CharField(max_length=10)
    figures_json = models.TextField()
    evidence = models.ForeignKey(Evidence, models.PROTECT, related_name="+")  # the file that first brought it
    position = models.PositiveSmallIntegerField()  # among that file's runs
    counts_from = models.DateTimeField()  # its start or, if it has none, its arrival

    sent_to = models.ForeignKey(Assessment, models.SET_NULL, null=True, related_name="+")
    recorded_by = models.ForeignKey(Member, models.PROTECT, related_name="+")
    recorded_at = models.DateTimeField()

    # What a run is tied to. Each is empty until it is known, and then never changes. A drill has none.
    model = models.TextField(blank=True)  # as the file names it
    snapshot = models.CharField(max_length=200, blank=True)
    prices = models.JSONField(null=True)
    build = models.ForeignKey(Build, models.PROTECT, null=True, related_name="+")
    build_is_provisional = models.BooleanField(default=False)  # until a first draft's build is known
    pushed = models.BooleanField(default=False)  # its build was sent with it, and is not a draft's
    predates_build = models.BooleanField(default=False)  # it started before the draft had this build

    set_aside_by = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+")
    set_aside_reason = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["system", "fingerprint"], name="each_result_once")]
        indexes = [models.Index(fields=["system", "kind", "counts_from"])]

    @cached_property
    def figures(self) -> BenchmarkRun | InjectionRun | Drill:
        return FIGURES[self.kind].model_validate_json(self.figures_json)
