from collections import defaultdict
from collections.abc import Iterable
from datetime import date, timedelta
from functools import cached_property
from urllib.parse import unquote

from django.db import models
from django.urls import reverse
from django.utils import timezone

from fieldkit.source_facts import SourceFacts
from teams.models import Member, Team
from watches.extract import opt_ins
from watches.extract.extraction import SourceScope
from watches.ignoring.targets import TARGET, Target

# In the facts of a version that omits its model, or calls it retired.
DELISTED_MARKS = ('"listed":false', '"listed": false')


class Kind(models.TextChoices):
    SNAPSHOT = "snapshot"
    PRICING = "pricing"
    SYSTEM_CARD = "system-card", "System card"
    OTHER = "other"
    RETIREMENT = "retirement", "Retirement feed"  # watched for its dates, and never pinned


PINNED_KINDS = (Kind.SNAPSHOT, Kind.PRICING, Kind.SYSTEM_CARD, Kind.OTHER)


class KeyStyle(models.TextChoices):
    BEARER = "bearer", "Authorization: Bearer (most APIs)"
    ANTHROPIC = "anthropic", "x-api-key (Anthropic)"
    GOOGLE = "google", "x-goog-api-key (Gemini)"
    AZURE = "azure", "api-key (Azure OpenAI)"


class NotFound(models.TextChoices):
    """Where the question stands that a lasting 404 from a model's own address raises."""

    ASKED = "asked"
    ACCESS_LOST = "access-lost"


class ApiKey(models.Model):
    """A team's key for one address and those under it. Only `watches.keys` reads or writes `encrypted`."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="api_keys")
    address = models.TextField()
    style = models.CharField(max_length=20, choices=KeyStyle)
    encrypted = models.TextField()
    given_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "address"], name="one_key_an_address")]


class Source(models.Model):
    """A watched document, shared by a team's assessments. Its address and scope never change."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="sources")
    kind = models.CharField(max_length=20, choices=Kind)
    name = models.CharField(max_length=200)
    url = models.TextField(blank=True)  # empty for an uploaded source, which is not watched
    model = models.CharField(max_length=200, blank=True)  # the model that it is scoped to, if any
    selector = models.CharField(max_length=200, blank=True)
    path = models.CharField(max_length=200, blank=True)
    rows = models.BooleanField(default=False)
    distributor = models.CharField(max_length=200, blank=True)  # in a retirement feed; empty for the model's maker
    opt_ins = models.CharField(max_length=200, blank=True)  # see `SourceScope`
    priced_as = models.CharField(max_length=200, blank=True)
    host = models.TextField(blank=True, db_index=True)  # of the address, with any port
    key = models.ForeignKey(ApiKey, models.SET_NULL, null=True, related_name="sources")
    owner = models.ForeignKey(Member, models.PROTECT, related_name="+")
    current = models.ForeignKey("Version", models.PROTECT, null=True, related_name="+")
    retired = models.BooleanField(default=False)  # neither listed nor fetched; its versions stay for the records
    # What the latest read says of the model. In a price feed these can change without a new version.
    retires_on = models.DateField(null=True)
    replacement = models.TextField(blank=True)
    read_at = models.DateTimeField()  # when it was last read successfully
    read_mac = models.CharField(max_length=32, blank=True)  # of `read_at`; see `read_times`
    checked_at = models.DateTimeField(default=timezone.now)  # when it was last tried
    due_at = models.DateTimeField(default=timezone.now, db_index=True)
    queued_at = models.DateTimeField(null=True)  # set while a task has claimed it; see `tasks`
    failures = models.PositiveIntegerField(default=0)  # fetches in a row that gave no document
    not_before = models.DateTimeField(null=True)  # the server's Retry-After
    # The hash and cache validators of the last response that matched `current`. Until `reread_at`, a 304 or the same
    # bytes count as unchanged without being parsed.
    known_sha256 = models.CharField(max_length=64, blank=True)
    validators = models.JSONField(default=dict)
    reread_at = models.DateTimeField(default=timezone.now)
    outage_since = models.DateTimeField(null=True)
    outage_reason = models.TextField(blank=True)
    outage_sha256 = models.CharField(max_length=64, blank=True)  # the last reply, if a copy of it is kept
    not_found = models.CharField(max_length=20, blank=True, choices=NotFound)  # until the outage ends
    baseline = models.JSONField(default=dict)  # for a copy that an earlier release stored; see `baselines`

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=[
                    "team",
                    "kind",
                    "url",
                    "model",
                    "selector",
                    "path",
                    "rows",
                    "distributor",
                    "opt_ins",
                    "priced_as",
                ],
                condition=~models.Q(url=""),
                name="one_source_an_address",
            )
        ]
        indexes = [models.Index(fields=["id"], condition=models.Q(retires_on__isnull=False), name="retiring_sources")]

    def get_absolute_url(self) -> str:
        return reverse("source", args=[self.pk])

    @property
    def scope(self) -> SourceScope:
        return SourceScope(
            self.kind, self.model, self.selector, self.path, self.rows, self.distributor, self.opt_ins, self.priced_as
        )

    @property
    def opt_in_labels(self) -> list[str]:
        return [label for name, label in opt_ins.LABELS.items() if name in opt_ins.split(self.opt_ins)]

    @property
    def latest(self) -> "Version":
        """`current`, typed as never None: it is empty only inside the transaction that adds the source."""
        assert self.current is not None
        return self.current

    @property
    def is_for_one_model(self) -> bool:
        """Whether the address itself names the model, and so can say nothing of another."""
        return bool(self.model) and self.model in unquote(self.url)

    @property
    def fetch_is_failing(self) -> bool:
        """The last fetch gave no document: an error status, or no answer."""
        return self.failures > 0

    @property
    def changed_at_last_check(self) -> bool:
        return self.latest.number > 1 and self.latest.seen_at == self.checked_at

    @property
    def is_watched(self) -> bool:
        return bool(self.url) and not self.retired

    @property
    def can_ignore(self) -> bool:
        return self.is_watched and self.kind in PINNED_KINDS

    @property
    def key_etag(self) -> str:
        """Changes whenever its API key is given, replaced or forgotten."""
        return self.key.given_at.isoformat() if self.key else "none"

    @property
    def not_found_etag(self) -> str:
        return f"{self.not_found} {self.outage_since and self.outage_since.timestamp()}"

    def retirement_updates(self, facts: SourceFacts) -> dict[str, date | str | None]:
        """The columns to change after a read that gave these facts."""
        said = {"retires_on": facts.retires_on, "replacement": facts.replacement or ""}
        return {name: value for name, value in said.items() if value != getattr(self, name)}

    def end_outage(self) -> None:
        self.outage_since, self.outage_reason, self.outage_sha256, self.failures = None, "", "", 0
        self.not_found = ""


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
        indexes = [
            models.Index(
                fields=["source"],
                condition=models.Q(facts_json__contains=DELISTED_MARKS[0])
                | models.Q(facts_json__contains=DELISTED_MARKS[1]),
                name="delisting_versions",
            )
        ]

    @cached_property
    def facts(self) -> SourceFacts:
        return SourceFacts.model_validate_json(self.facts_json)


class ReadGap(models.Model):
    """A long time between two successful reads of a source. Past pauses of the gate are worked out from these."""

    MIN_LENGTH = timedelta(hours=3)  # the least that a checklist can let a source go unread

    source = models.ForeignKey(Source, models.PROTECT, related_name="read_gaps")
    last_read_at = models.DateTimeField()
    next_read_at = models.DateTimeField()
    swept = models.BooleanField(default=False, db_index=True)  # applied to the decisions that pin the source


class Preview(models.Model):
    """A document that someone is looking at before it becomes a source. What is added is these very bytes."""

    member = models.ForeignKey(Member, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=20, choices=Kind)
    name = models.CharField(max_length=200)
    model = models.CharField(max_length=200, blank=True)
    url = models.TextField(blank=True)
    filename = models.CharField(max_length=255, blank=True)
    note = models.TextField(blank=True)  # what to know about a proposed address
    trouble = models.TextField(blank=True)  # the error, if it could not be read
    raw = models.BinaryField(default=b"")
    made_at = models.DateTimeField(db_index=True)
    # The key that fetched it. `key_encrypted` is empty if the team has that key already.
    key_address = models.TextField(blank=True)
    key_style = models.CharField(max_length=20, blank=True, choices=KeyStyle)
    key_encrypted = models.TextField(blank=True)


class IgnoreRule(models.Model):
    """One line or field of a source whose changes do not count, from when it is signed until it is ended."""

    source = models.ForeignKey(Source, models.PROTECT, related_name="ignore_rules")
    target_json = models.TextField()
    label = models.TextField()  # the target in words, as it was signed
    before = models.TextField(blank=True)  # what it said on each side of the difference that it was proposed from
    after = models.TextField(blank=True)
    reason = models.TextField()
    proposer = models.ForeignKey(Member, models.PROTECT, related_name="+")
    proposed_by = models.TextField()
    proposed_at = models.DateTimeField()
    signed_by = models.TextField(blank=True)
    signed_at = models.DateTimeField(null=True)
    ended_by = models.TextField(blank=True)
    ended_at = models.DateTimeField(null=True)  # if it was never signed, it was declined

    @staticmethod
    def in_force(source_ids: Iterable[int]) -> "defaultdict[int, list[IgnoreRule]]":
        """By source id."""
        rules = defaultdict(list)
        for rule in IgnoreRule.objects.filter(source__in=source_ids, signed_at__isnull=False, ended_at=None).order_by(
            "pk"
        ):
            rules[rule.source_id].append(rule)
        return rules

    @cached_property
    def target(self) -> Target:
        return TARGET.validate_json(self.target_json)
