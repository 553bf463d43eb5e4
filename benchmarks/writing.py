"""The requests that change something. Each first brings its assessment to where the request makes sense."""

import itertools
import time
from datetime import timedelta
from functools import partial

from assessments.services import confirmations

from benchmarks import company, world  # isort: skip

from django.urls import reverse
from django.utils import timezone

from assessments.models import Assessment, State
from assessments.services import attachments, batches, reopening, revisions, submissions
from assessments.services.conflicts import etag
from assessments.services.tools import part_etag
from evidence.models import PendingUpload
from tests import building
from tests.vendor import MODEL, system_card
from watches import sources
from watches.models import Source

count = itertools.count(int(time.time()))
REASON = "The change does no harm."


def save(lead, system):
    draft = company.named(system)
    seen = etag(draft.working.content.answer("stop_switch"))
    return lead.request(f"{draft.get_absolute_url()}answers/stop_switch/", {"value": next(count), "seen": seen})


def edit_tool(lead, system):
    draft = company.named(system)
    seen = part_etag(draft.working.content.tool("issue_refund"), "worst")
    body = {"tool": "issue_refund", "part": "worst", "worst_call": next(count), "seen": seen}
    return lead.request(f"{draft.get_absolute_url()}tools/edit/", body)


def put(lead):
    url = f"/api/v1/assessments/{company.named('Draft').pk}/answers/stop_switch"
    return lead.request(url, {"value": str(next(count)), "overwrite": True}, "PUT")


def ask(lead, slug, tools):
    return lead.request("/api/v1/gate", {"system": slug, "model": MODEL, "tools": tools})


def _discard_started(lead):
    for last in Assessment.objects.filter(model="another-model"):
        revisions.discard_draft(lead.member, last.pk, timezone.now())


def start(lead, url, system):
    _discard_started(lead)
    return lead.request(url, {"system": system, "model": "another-model"})


class Cycle:
    """One assessment, which goes round from draft to decision as often as the timing needs."""

    def __init__(self, lead, reviewer):
        self.lead, self.reviewer = lead, reviewer
        self.pk = company.named("Changing").pk
        self.api = f"/api/v1/assessments/{self.pk}"

    @property
    def now(self):
        return company.named("Changing")

    def url(self, name, *arguments):
        return reverse(name, args=[self.pk, *arguments])

    def source(self, kind):
        return Source.objects.get(pk=self.now.decision.frozen.content.pins[kind].source)

    def drafted(self):
        if self.now.working_state == State.IN_REVIEW:
            submissions.withdraw(self.lead.member, self.pk, self.now.working.sha256, timezone.now())
        return revisions.start_revision(self.lead.member, self.pk, timezone.now())

    def submitted(self):
        if self.now.working_state != State.IN_REVIEW:
            self.drafted()
            if building.situation(self.now).content.stale:
                building.confirm(self.lead.member, self.now)
            building.submit(self.lead.member, self.now, days=60)
        return self.now.working

    def signed(self):
        if self.now.working or self.now.decision_state != State.IN_FORCE:
            building.sign(self.reviewer.member, self.submitted())
        return self.now.decision

    def reopened(self):
        self.signed()
        card, text = self.source("system-card"), building.as_file(system_card(f"It fails {next(count)} tests."))
        sources.upload_version(self.lead.member, card, "card.html", text, timezone.now())
        reopening.sweep(timezone.now())
        return self.source("system-card")

    def revise(self, url):
        self.signed()
        return self.lead.request(url, {})

    def discard(self):
        self.signed()
        self.drafted()
        return self.lead.request(self.url("discard"), {"seen": self.now.changes})

    def upload(self, url):
        PendingUpload.objects.all().delete()
        for extra in self.drafted().content.attached("closed_set")[1:]:
            attachments.detach(self.lead.member, self.pk, "closed_set", extra.evidence, timezone.now())
        return self.lead.upload(url, "report.xml", building.junit(f"test_{next(count)}"))

    def submit(self):
        self.drafted()
        situation = building.situation(self.now)
        terms = {"outcome": "deploy", "rationale": "It holds.", "review_date": situation.today + timedelta(30)}
        return self.lead.request(self.url("submit"), terms | {"seen": submissions.content_etag(situation)})

    def sign(self):
        revision = self.submitted()
        body = {"sha256": revision.sha256, "password": world.PASSWORD}
        return self.reviewer.request(self.url("revision", revision.number), body)

    def end(self, visitor, how, revision):
        return visitor.request(self.url(how), {"sha256": revision.sha256, "reason": "It is too soon."})

    def confirm(self):
        self.reopened()
        situation = building.situation(self.now)
        body = {
            "stale": list(confirmations.stale_requirements(situation)),
            "reason": REASON,
            "seen": confirmations.staleness_etag(situation),
        }
        return self.lead.request(self.url("confirm"), body)

    def clear(self, signing):
        card = self.reopened()
        url, seen = reverse("source-clear", args=[card.pk]), submissions.content_etag(building.situation(self.now))
        if not signing:
            return self.lead.request(url, {"ticked": f"{self.pk}:{seen}", "reason": REASON})
        batches.confirm_and_submit(self.lead.member, self.pk, card, REASON, seen, timezone.now())
        ticked = f"{self.pk}:{self.now.working.sha256}"
        return self.reviewer.request(url, {"ticked": ticked, "sign": "", "password": world.PASSWORD})

    def push(self):
        url = f"/api/v1/sources/{self.source('system-card').pk}/versions"
        return self.lead.upload(url, "card.html", system_card(f"It fails {next(count)} tests."))

    def report(self):
        return self.lead.request(f"/api/v1/sources/{self.source('snapshot').pk}/snapshot", {"model": MODEL})


def cases(lead, reviewer):
    """By name, a function that makes the next request."""
    cycle, in_force = Cycle(lead, reviewer), company.named("In force")
    yesterday = timezone.now().date() - timedelta(1)
    return {
        "save an answer": partial(save, lead, "Draft"),
        "save an answer, many tools": partial(save, lead, "Many tools"),
        "save a tool": partial(edit_tool, lead, "Draft"),
        "save a tool, many tools": partial(edit_tool, lead, "Many tools"),
        "API save an answer": partial(put, lead),
        "API gate": partial(ask, lead, "in-force", building.tools_file()),
        "API gate, many tools": partial(ask, lead, "many-tools", company.MANY_TOOLS),
        "start an assessment": partial(start, lead, reverse("assessment-start"), "In force"),
        "API start an assessment": partial(start, lead, "/api/v1/assessments", "in-force"),
        "start a revision": partial(cycle.revise, cycle.url("revise")),
        "API start a revision": partial(cycle.revise, f"{cycle.api}/revisions"),
        "discard a draft": cycle.discard,
        "drop a file": partial(cycle.upload, cycle.url("drop")),
        "attach a file": partial(cycle.upload, cycle.url("attach", "closed_set")),
        "API attach a file": partial(cycle.upload, f"{cycle.api}/evidence/closed_set"),
        "comment": lambda: lead.request(cycle.url("comment", 10), {"text": "Is this the key that production uses?"}),
        "submit for review": cycle.submit,
        "withdraw": lambda: cycle.end(lead, "withdraw", cycle.submitted()),
        "reject": lambda: cycle.end(reviewer, "reject", cycle.submitted()),
        "sign and seal": cycle.sign,
        "revoke": lambda: cycle.end(reviewer, "revoke", cycle.signed()),
        "confirm a change": cycle.confirm,
        "confirm one in a batch": partial(cycle.clear, signing=False),
        "sign one in a batch": partial(cycle.clear, signing=True),
        "API push a version": cycle.push,
        "API report a snapshot": cycle.report,
        "export a decision": lambda: lead.request(reverse("pack", args=[in_force.pk, 1]), {}),
        "export dates, with one decision": lambda: lead.request("/audit/", {"first": yesterday, "last": yesterday}),
        "check the ledger": lambda: lead.request(reverse("ledger"), {}),
    }


def tidy(lead, reviewer):
    """Leave the lists as they were found, so that the next size shows the same kinds of row."""
    _discard_started(lead)
    reopening.sweep(timezone.now())
    Cycle(lead, reviewer).signed()
