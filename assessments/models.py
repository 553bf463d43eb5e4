from functools import cached_property, lru_cache
from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone

from assessments.frozen import Frozen
from checklists.checklist import Checklist, parse
from checklists.content import Content
from evidence.models import Evidence
from fieldkit.documents import BenchmarkRun, Drill, InjectionRun
from teams.models import Member, Team
from watches.models import Source, Version


class State(models.TextChoices):
    DRAFT = "draft"
    IN_REVIEW = "in_review", "In review"
    IN_FORCE = "in_force", "In force"
    REOPENED = "reopened", "Re-opened"
    SUPERSEDED = "superseded"
    REVOKED = "revoked"


WORKING = (State.DRAFT, State.IN_REVIEW)
STANDING = (State.IN_FORCE, State.REOPENED)
FIGURES: dict[str, type[BenchmarkRun | InjectionRun | Drill]] = {
    "benchmark": BenchmarkRun,
    "injection": InjectionRun,
    "drill": Drill,
}


class ChecklistVersion(models.Model):
    """A checklist file, kept under its hash so that old revisions are always read by their own."""

    sha256 = models.CharField(max_length=64, primary_key=True)
    text = models.TextField()


_thawed = lru_cache(maxsize=16)(Frozen.model_validate_json)
_checklists: dict[str, Checklist] = {}


def get_checklist(sha256: str) -> Checklist:
    if sha256 not in _checklists:
        _checklists[sha256] = parse(ChecklistVersion.objects.get(pk=sha256).text)
    return _checklists[sha256]


class Adoption(models.Model):
    """A team's taking up of a checklist version of its own. Its latest is the one that drafts use."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="adoptions")
    version = models.ForeignKey(ChecklistVersion, models.PROTECT, related_name="+")
    adopted_by = models.TextField()
    at = models.DateTimeField()


class System(models.Model):
    team = models.ForeignKey(Team, models.PROTECT, related_name="systems")
    name = models.CharField(max_length=120)
    slug = models.SlugField(max_length=140, allow_unicode=True)
    description = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "slug"], name="one_system_a_slug")]


class Assessment(models.Model):
    """One system with one model id. Every change to it or its revisions holds this row's lock."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="assessments")
    system = models.ForeignKey(System, models.PROTECT, related_name="assessments")
    model = models.CharField(max_length=200)
    owner = models.ForeignKey(Member, models.PROTECT, related_name="+")
    decision = models.ForeignKey("Revision", models.PROTECT, null=True, related_name="+")  # the latest signed
    working = models.ForeignKey("Revision", models.SET_NULL, null=True, related_name="+")  # in draft or in review
    gate_queried = models.BooleanField(default=False, db_column="asked")
    assigned = models.BooleanField(default=False)  # some requirement has been
    changes = models.PositiveIntegerField(default=0)  # counts them, so that a reader without the lock can notice one
    # The results that have been set aside, where no independent signature on this assessment has covered that.
    newly_set_aside: "models.ManyToManyField[Result, Any]" = models.ManyToManyField("Result", related_name="+")
    # What follows from the above, kept by `changing.record` so that lists filter and count by index.
    decision_state = models.CharField(max_length=12, choices=State, blank=True)
    working_state = models.CharField(max_length=12, choices=State, blank=True)
    outcome = models.CharField(max_length=10, blank=True)
    words = models.TextField(blank=True)  # to search in
    trouble_from = models.DateField(null=True)  # from when it needs its owner
    attention_from = models.DateField(null=True)  # from when it may need anyone
    updated_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["system", "model"], name="one_assessment_a_pair")]
        indexes = [
            models.Index(fields=["team", "updated_at", "id", "decision_state", "working_state", "outcome", "words"]),
            models.Index(fields=["team", "decision_state", "working_state", "outcome", "words"]),
            models.Index(fields=["team", "gate_queried", "id", "decision_state", "outcome"]),
            models.Index(fields=["team", "attention_from", "id", "working_state", "trouble_from"]),
        ]

    def get_absolute_url(self) -> str:
        return f"/assessments/{self.pk}/"

    @property
    def title(self) -> str:
        return f"{self.system.name} on {self.model}"

    @property
    def subject(self) -> str:
        """Its name in the ledger."""
        return f"assessment:{self.pk}"


class Revision(models.Model):
    assessment = models.ForeignKey(Assessment, models.CASCADE, related_name="revisions")
    team = models.ForeignKey(Team, models.PROTECT, related_name="+", db_index=False)  # the assessment's, for the index
    number = models.PositiveIntegerField()
    state = models.CharField(max_length=12, choices=State)
    checklist_version = models.ForeignKey(ChecklistVersion, models.PROTECT, related_name="+")
    due_at = models.DateTimeField(null=True, db_index=True)  # when the passing of time next matters to it

    # What lists show, so that they need not run the rule.
    ceiling = models.CharField(max_length=10)
    squares = models.CharField(max_length=40)
    note = models.TextField(blank=True)
    outcome = models.CharField(max_length=10, blank=True)
    valid_until = models.DateField(null=True)
    valid_reason = models.CharField(max_length=40, blank=True)

    sha256 = models.CharField(max_length=64, blank=True)  # of `frozen_json`
    snapshot = models.CharField(max_length=200, blank=True)  # the frozen one, by which the gate can be asked
    submitted_by = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+")
    submitted_at = models.DateTimeField(null=True)
    barred = models.ManyToManyField(Member, related_name="+")  # who may not approve it
    requested = models.ManyToManyField(Member, related_name="+")  # the reviewers who were asked; none means all
    returned = models.TextField(blank=True)  # why it last came back from review
    signed_at = models.DateTimeField(null=True)
    independent = models.BooleanField(default=False)
    reminded = models.BooleanField(default=False)
    reopened_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)  # when it was superseded or revoked
    revocation = models.TextField(blank=True)
    revoked_by = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+")
    # The results that its reviewers were given.
    known_results: "models.ManyToManyField[Result, Any]" = models.ManyToManyField("Result", related_name="known_to")
    # How much of its pauses the ledger has: the start of one that has not ended, and the end of the last that has.
    paused_at = models.DateTimeField(null=True)
    resumed_at = models.DateTimeField(null=True)

    proposal_json = models.TextField(blank=True)  # the last one made, to start the next from
    content_json = models.TextField()
    frozen_json = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["assessment", "number"], name="one_revision_a_number"),
            models.UniqueConstraint(fields=["assessment"], condition=Q(state__in=WORKING), name="one_working_revision"),
            models.UniqueConstraint(fields=["assessment"], condition=Q(state__in=STANDING), name="one_decision"),
            models.CheckConstraint(condition=Q(state=State.DRAFT) | ~Q(sha256=""), name="frozen_from_submission_on"),
        ]
        indexes = [models.Index(fields=["team", "signed_at", "id", "ended_at", "state", "outcome"])]

    def get_absolute_url(self) -> str:
        return f"/assessments/{self.assessment_id}/revisions/{self.number}/"

    @property
    def checklist(self) -> Checklist:
        return get_checklist(self.checklist_version_id)

    @cached_property
    def content(self) -> Content:
        return Content.model_validate_json(self.content_json)

    @cached_property
    def frozen(self) -> Frozen:
        """Shared between readers, so copy it before changing anything."""
        return _thawed(self.frozen_json)


class Signature(models.Model):
    revision = models.ForeignKey(Revision, models.PROTECT, related_name="signatures")
    member = models.ForeignKey(Member, models.PROTECT, related_name="+")
    signer = models.TextField()  # as then named
    sha256 = models.CharField(max_length=64)  # of the frozen revision
    meaning = models.TextField()
    accepted = models.JSONField(default=list)  # the ids of the concessions
    late_news = models.JSONField(default=list)  # the bad news since submission that the signer was shown
    at = models.DateTimeField()
    void = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["revision", "member"], condition=Q(void=False), name="one_signature_each")
        ]


class Seal(models.Model):
    """A decision's signed statement, made with its last signature."""

    revision = models.OneToOneField(Revision, models.PROTECT, primary_key=True, related_name="seal")
    bundle_json = models.TextField()


class PinnedSource(models.Model):
    """A pin of a working or standing revision, as a row, so that a query finds those that have moved."""

    revision = models.ForeignKey(Revision, models.CASCADE, related_name="pinned_sources")
    key = models.CharField(max_length=40)
    source = models.ForeignKey(Source, models.PROTECT, related_name="+")
    version = models.ForeignKey(Version, models.PROTECT, related_name="+")
    max_unread = models.DurationField(db_column="patience")
    noted_version = models.ForeignKey(Version, models.PROTECT, related_name="+")  # the last change acted on
    noted_outage = models.DateTimeField(null=True)  # the start of the last outage acted on

    class Meta:
        db_table = "assessments_reliance"
        constraints = [models.UniqueConstraint(fields=["revision", "key"], name="one_pin_a_key")]


class Build(models.Model):
    """What ships beside the model: the tools that it is offered."""

    sha256 = models.CharField(max_length=64, primary_key=True)
    tools = models.JSONField(null=True)  # their fingerprints; null where only the hash is known


class Result(models.Model):
    """A benchmark run, an injection run or a drill of a system. Revisions cite it, and it is never deleted."""

    system = models.ForeignKey(System, models.PROTECT, related_name="results")
    fingerprint = models.CharField(max_length=64)  # of what it says, so the same in any file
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
    build_is_provisional = models.BooleanField(default=False)  # until a first draft's tools are all confirmed
    predates_build = models.BooleanField(default=False)  # it started before the draft had this build

    set_aside_by = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+")
    set_aside_reason = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["system", "fingerprint"], name="each_result_once")]
        indexes = [models.Index(fields=["system", "kind", "counts_from"])]

    @cached_property
    def figures(self) -> BenchmarkRun | InjectionRun | Drill:
        return FIGURES[self.kind].model_validate_json(self.figures_json)


class Cause(models.Model):
    """One reason why a decision no longer holds."""

    revision = models.ForeignKey(Revision, models.PROTECT, related_name="causes")
    key = models.CharField(max_length=80)  # "<kind>:<which>"
    label = models.TextField()  # "Pricing changed"
    text = models.TextField()
    requirements = models.JSONField(default=list)
    before = models.ForeignKey(Version, models.PROTECT, null=True, related_name="+")
    after = models.ForeignKey(Version, models.PROTECT, null=True, related_name="+")
    since = models.DateTimeField(default=timezone.now)  # when it shut the gate
    at = models.DateTimeField()  # when it was recorded

    class Meta:
        constraints = [models.UniqueConstraint(fields=["revision", "key"], name="each_cause_once")]

    @property
    def kind(self) -> str:
        """One of "changed", "result" and "expired". Version 1 of the database also has "unread" and "drill"."""
        return self.key.partition(":")[0]


class GateException(models.Model):
    """An exception that holds a re-opened decision's gate open for a few hours. It is a request until it is signed."""

    revision = models.ForeignKey(Revision, models.PROTECT, related_name="exceptions")
    reason = models.TextField()
    hours = models.PositiveSmallIntegerField()
    asker = models.ForeignKey(Member, models.PROTECT, related_name="+")
    asked_by = models.TextField()  # as then named
    asked_at = models.DateTimeField()
    signed_by = models.TextField(blank=True)
    signed_at = models.DateTimeField(null=True)
    ends_at = models.DateTimeField(null=True)
    covers = models.JSONField(default=list)  # the keys of the causes known when it was signed

    class Meta:
        db_table = "assessments_hotfix"
        constraints = [
            models.UniqueConstraint(fields=["revision"], condition=Q(signed_at=None), name="one_request_at_a_time")
        ]


class GateAnswer(models.Model):
    team = models.ForeignKey(Team, models.PROTECT, related_name="gate_answers")
    assessment = models.ForeignKey(Assessment, models.SET_NULL, null=True, related_name="gate_answers")
    revision = models.ForeignKey(Revision, models.PROTECT, null=True, related_name="+")  # the decision that answered
    exception = models.ForeignKey(GateException, models.PROTECT, null=True, related_name="+", db_column="hotfix_id")
    system = models.CharField(max_length=200)  # these four as they were asked
    model = models.CharField(max_length=200)
    stage = models.CharField(max_length=20)
    commit = models.CharField(max_length=200, blank=True)
    tools_sha256 = models.CharField(max_length=64, blank=True)  # of the tools' fingerprints; empty if none were given
    allowed = models.BooleanField()
    reasons = models.JSONField(default=list)
    asked_by = models.TextField()
    at = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["team", "at"]), models.Index(fields=["assessment", "at"])]


class Assignment(models.Model):
    assessment = models.ForeignKey(Assessment, models.CASCADE, related_name="assignments")
    requirement = models.PositiveSmallIntegerField()
    member = models.ForeignKey(Member, models.PROTECT, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["assessment", "requirement"], name="one_assignee")]


class Comment(models.Model):
    assessment = models.ForeignKey(Assessment, models.CASCADE, related_name="comments")
    requirement = models.PositiveSmallIntegerField()
    author = models.ForeignKey(Member, models.PROTECT, related_name="+")
    text = models.TextField()
    at = models.DateTimeField()
