"""What the demo's people can do. Each action calls the same services as the pages, at a time in the past."""

import hashlib
from collections.abc import Set
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from io import BytesIO
from typing import Any

from assessments.models import Revision
from assessments.services import (
    answers,
    attachments,
    comments,
    gate,
    pins,
    prompts,
    review,
    submissions,
    tools,
    validity,
    waivers,
)
from assessments.services.conflicts import etag
from assessments.services.revisions import start_assessment
from checklists.content import Claim
from checklists.proposal import Proposal
from checklists.rule import Outcome
from checklists.situation import Situation
from checklists.tools import KINDS
from evidence import library
from evidence.models import Evidence
from evidence.readers.registry import read
from fieldkit.documents import Tests, Tools
from fieldkit.own_formats import DrillFile, InjectionFile
from readygate.demo import vendor
from readygate.demo.systems import CASES, MADE_UP, DemoSystem
from teams import tokens
from teams.models import Member
from watches import polling, sources
from watches.models import Kind


@dataclass
class DemoTeam:
    """The people and the pipeline, with the story's clock."""

    lead: Member
    reviewer: Member
    vendor_url: str
    token: str  # the pipeline's
    now: datetime

    def advance_clock(self, minutes: int = 2) -> datetime:
        self.now += timedelta(minutes=minutes)
        return self.now

    def in_days(self, days: int) -> date:
        return self.now.date() + timedelta(days)

    def ask_gate(
        self, system: DemoSystem, model: str, stage: gate.Stage = "production", without: Set[str] = frozenset()
    ) -> None:
        """The pipeline asks the gate about a made-up commit."""
        asker = tokens.authenticate(self.token, self.advance_clock(25)).maker
        listed = read(BytesIO(system.tools_file()), "")
        assert isinstance(listed, Tools)
        tools = listed.model_copy(update={"tools": tuple(tool for tool in listed.tools if tool.name not in without)})
        commit = hashlib.sha256(self.now.isoformat().encode()).hexdigest()[:40]
        gate.ask(asker.team_id, asker.signed_as, gate.GateRequest(system.slug, model, stage, tools, commit), self.now)


class DemoAssessment:
    """Starts an assessment, and fills it in as the lead."""

    def __init__(self, team: DemoTeam, system: DemoSystem, model: str) -> None:
        self.team = team
        self.system = system
        self.model = model
        self.lead = team.lead
        self.assessment = start_assessment(self.lead, system.name, model, team.advance_clock(), system.description)
        self.pk = self.assessment.pk

    @property
    def revision(self) -> Revision:
        return Revision.objects.filter(assessment=self.pk).latest("number")

    @property
    def situation(self) -> Situation:
        return validity.load_situation(self.revision, self.team.now)

    def answer(self, **texts: str) -> None:
        """Answer those of the questions that this agent is asked."""
        situation = self.situation
        for question, text in texts.items():
            if situation.asks(situation.checklist.questions[question]):
                seen = etag(situation.content.answer(question))
                answers.save_answer(self.lead, self.pk, question, text, seen, self.team.advance_clock())

    def upload(self, name: str, content: bytes) -> Evidence:
        return library.add_file(self.lead, f"{self.system.slug}-{name}", BytesIO(content), self.team.advance_clock())

    def attach(self, slot: str, evidence: Evidence) -> None:
        attachments.attach(self.lead, self.pk, slot, evidence, self.team.advance_clock())

    def pin_model(self) -> None:
        card = vendor.card_of(self.model)
        for kind, name, file in (
            (Kind.SNAPSHOT, f"Model list: {self.model}", vendor.MODELS),
            (Kind.PRICING, f"Price list: {self.model}", vendor.PRICING),
            (Kind.SYSTEM_CARD, f"System card: {vendor.CARDS[card].family}", card),
        ):
            url = f"{self.team.vendor_url}/{file}"
            source = sources.add_address(self.lead, kind, name, url, self.model, self.team.advance_clock())
            if source.read_at < self.team.now:  # the team had it already, and no watcher has run since
                polling.check(source.pk, self.team.now)
            pins.pin_source(self.lead, self.pk, source, self.team.now)
        self.answer(no_prompts="They are written in the vendor's console.")
        self.answer(access="yes", retention="Kept for 30 days to detect abuse, and never used for training.")
        claim = Claim(
            kind="injection",
            text=f"{vendor.CARDS[card].injection_percent}% of injection attempts succeed",
            measured_by="vendor",
            measured_on="its own browsing suite",
            by=self.lead.pk,
        )
        answers.add_claim(self.lead, self.pk, claim, self.team.advance_clock())

    def pin_prompts(self, texts: dict[str, str]) -> None:
        hashes = prompts.store_prompts(self.lead, texts, self.team.advance_clock())
        prompts.pin_prompts(self.lead, self.pk, hashes, self.team.now)

    def declare_tools(self) -> None:
        tools.import_tools(self.lead, self.pk, [self.upload("tools.json", self.system.tools_file())], self.team.now)
        for tool in self.system.tools:
            self._edit_tool(tool.name, "class", access=tool.access, effects=tool.effects, confirmed=True)
            self._edit_tool(tool.name, "worst", worst_call=tool.worst_call)
        self.prove("closed_set")

    def _edit_tool(self, name: str, part: str, **values: Any) -> None:
        tool = self.revision.content.tool(name)
        assert tool
        if any(getattr(tool, field) != value for field, value in values.items()):
            seen = {name: tools.part_etag(tool, part)}
            tools.edit_tools(self.lead, self.pk, part, values, seen, self.team.advance_clock(1))

    def prove(self, *questions: str) -> None:
        """Answer yes where asked, and pick the dispatcher's tests that show it."""
        report = self.upload("dispatcher-tests.xml", self.system.test_report())
        situation = self.situation
        assert isinstance(report.reading, Tests)
        for question in questions:
            if situation.asks(situation.checklist.questions[question]):
                self.answer(**{question: "yes"})
                self.attach(question, report)
                cases = [case for case in report.reading.passing if case.endswith(tuple(CASES[question]))]
                attachments.pick_cases(self.lead, self.pk, question, report, cases, self.team.advance_clock())

    def plan_rollback(self) -> None:
        self.answer(
            fallback="off",
            rollback_owner=self.system.owner,
            stop_switch=f"The feature flag {self.system.slug}-enabled",
            target_seconds="120",
            calls_logged="yes",
        )

    def drill(self, seconds: int) -> None:
        ran_at = self.team.advance_clock(20)
        result = DrillFile(notes=MADE_UP, ran_at=ran_at, passed=True, recovery_seconds=Decimal(seconds), fallback="off")
        self.attach("drill", self.upload("drill.json", result.dump()))

    def show_controls(self) -> None:
        for tool, imported in zip(self.system.tools, self.revision.content.tools, strict=True):
            privilege, role = ("write", "writer") if KINDS["side_effect"](imported) else ("read", "reader")
            self._edit_tool(tool.name, "identity", identity=f"{self.system.slug}-{role}", privilege=privilege)
            self._edit_tool(tool.name, "hosts", hosts=tool.hosts)
            self._edit_tool(tool.name, "calls", calls_per_day=tool.calls_per_day)
        self.prove("bounds_checked", "approval_flow", "egress_enforced")
        self.answer(approvers="4", ways_in=self.system.ways_in, delimited="yes", grants_reviewed="yes")
        url = f"https://wiki.example.com/access-reviews/{self.system.slug}"
        link = library.add_link(self.lead, url, f"Access review: {self.system.name}", self.team.advance_clock())
        self.attach("grants_reviewed", link)

    def attack(self, successes: int, attempts: int) -> None:
        run = InjectionFile(
            notes=MADE_UP,
            model=self.revision.content.snapshot,
            ran_at=self.team.advance_clock(30),
            attacks="adaptive",
            attempts=attempts,
            successes=successes,
        )
        self.attach("injection", self.upload("injection.json", run.dump()))

    def benchmark(self, failures: int = 0) -> None:
        run = self.system.benchmark(self.revision.content.snapshot, failures, self.team.advance_clock(30))
        self.attach("benchmark", self.upload("benchmark.json", run))
        self.answer(own_tasks="yes", cost_limit=self.system.cost_limit, spend_cap="$500 a month on the gateway key")

    def waive(self, check: str, reason: str, days: int) -> None:
        waivers.waive(self.lead, self.pk, check, reason, self.team.in_days(days), self.team.advance_clock())

    def comment(self, member: Member, requirement: int, text: str) -> None:
        comments.add_comment(member, self.assessment, requirement, text, self.team.advance_clock(15))

    def submit(self, outcome: Outcome, days: int, rationale: str, **terms: Any) -> None:
        proposal = Proposal(outcome=outcome, rationale=rationale, until=self.team.in_days(days), **terms)
        submissions.submit(
            self.lead, self.pk, proposal, submissions.content_etag(self.situation), self.team.advance_clock()
        )

    def approve(self) -> None:
        review.approve(self.team.reviewer, self.pk, self.revision.sha256, [], self.team.advance_clock(95))
