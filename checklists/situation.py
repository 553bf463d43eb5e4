"""All that the rule is given, and the facts that several checks draw from it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import cached_property

from checklists import model_ids
from checklists.checklist import Checklist, Policy, Question, Requirement
from checklists.content import Attachment, Content
from checklists.tools import KINDS, Tool, set_hash
from formats.documents import BenchmarkRun, InjectionRun


@dataclass(frozen=True)
class Situation:
    checklist: Checklist
    content: Content
    now: datetime
    system_drill: Attachment | None = None  # the latest among the system's assessments
    unread: Mapping[str, datetime] = field(default_factory=dict)  # pins unread for too long: when each was last read

    @property
    def policy(self) -> Policy:
        return self.checklist.policy

    @property
    def today(self) -> date:
        return self.now.astimezone(UTC).date()

    def number(self, question: str) -> Decimal | None:
        answer = self.content.answer(question)
        return Decimal(answer) if answer else None

    @cached_property
    def callable_tools(self) -> list[Tool]:
        return [tool for tool in self.content.tools if tool.access != "forbidden"]

    def tools_of(self, kind: str) -> list[Tool]:
        return list(filter(KINDS[kind], self.callable_tools))

    @cached_property
    def tools_known(self) -> bool:
        """Until this holds, nobody can say that the agent lacks a kind of tool."""
        tools = self.content.tools
        return all(tool.confirmed for tool in tools) if tools else self.content.answer("no_tools") == "yes"

    @cached_property
    def tool_set(self) -> str:
        """A hash of the tools that the model is offered; empty until they are known."""
        return set_hash(tool.definition for tool in self.callable_tools) if self.tools_known else ""

    @cached_property
    def writing_identities(self) -> dict[str, str]:
        """Identities by their highest privilege, since tools that share one share its rights."""
        tools = self.content.tools
        writers = [tool for tool in tools if tool.privilege == "write" or KINDS["writing"](tool)]
        admins = [tool for tool in tools if tool.privilege == "admin"]
        ranked = {"write": writers, "admin": admins}
        return {tool.identity.casefold(): level for level, found in ranked.items() for tool in found}

    @cached_property
    def drill(self) -> Attachment | None:
        """The latest by run time. Of two at one moment, a failed one counts."""
        held = [*self.content.attached("drill"), *filter(None, [self.system_drill])]
        return max(held, key=lambda one: (ran_at(one), one.disproves), default=None)

    def latest(self, slot: str) -> Attachment | None:
        """The result that counts: the newest run, or the last attached of equals.

        An undated one is taken as newest until it is dated. One that is plainly of another snapshot displaces nothing.
        """
        return self.drill if slot == "drill" else self._latest_runs.get(slot)

    @cached_property
    def _latest_runs(self) -> dict[str, Attachment | None]:
        return {slot: self._latest_run(slot) for slot in ("benchmark", "injection")}

    def _latest_run(self, slot: str) -> Attachment | None:
        attached = reversed(self.content.attached(slot))
        return max(attached, key=lambda one: (not self.of_another_snapshot(one), ran_at(one)), default=None)

    def of_another_snapshot(self, attachment: Attachment) -> bool:
        models = [attachment.stands_for or run.model or "" for run in attachment.runs]
        return all(model_ids.plainly_differ(model, self.content.snapshot) for model in models)

    @property
    def benchmark(self) -> BenchmarkRun | None:
        attachment = self.latest("benchmark")
        return attachment.run if attachment and isinstance(attachment.run, BenchmarkRun) else None

    @property
    def injection(self) -> InjectionRun | None:
        attachment = self.latest("injection")
        return attachment.run if attachment and isinstance(attachment.run, InjectionRun) else None

    def stale_causes(self, requirement: Requirement) -> list[str]:
        """Why the requirement is stale; nothing once its checks read evidence that is new."""
        staleness = self.content.stale.get(requirement.number)
        if staleness is None:
            return []
        counted = (one for slot in requirement.slots for one in self._relied_on(slot) if not one.disproves)
        return staleness.causes if all(one.mark in staleness.known for one in counted) else []

    def _relied_on(self, slot: str) -> list[Attachment]:
        """The evidence under a question that some check reads."""
        question = self.checklist.questions[slot]
        if not self.asks(question):
            return []
        return list(filter(None, [self.latest(slot)])) if question.type == "result" else self.content.attached(slot)

    def holds(self, condition: str) -> bool:
        return not condition or CONDITIONS[condition](self)

    def asks(self, question: Question) -> bool:
        if question.when == "not_shown":
            return self.benchmark is None or getattr(self.benchmark.harness, question.id) is None
        return self.holds(question.when)


def ran_at(attachment: Attachment) -> datetime:
    result = attachment.drill or attachment.run
    if result and result.ran_at:
        return result.ran_at
    return datetime.combine(attachment.ran_on or date.max, time.max, UTC)


def _may_have(kind: str) -> Callable[[Situation], bool]:
    return lambda at: not at.tools_known or bool(at.tools_of(kind))


CONDITIONS: dict[str, Callable[[Situation], bool]] = {
    "undated_id": lambda at: (
        not (
            model_ids.is_exact(at.content.model)
            or model_ids.is_exact(at.content.snapshot)
            or model_ids.is_floating(at.content.snapshot)
        )
    ),
    "other_pins": lambda at: bool(at.content.other_pins),
    "empty_inventory": lambda at: not at.content.tools,
    "paged_inventory": lambda at: not all(file.complete for file in at.content.attached("tools")),
    "declared_tools": lambda at: bool(at.content.tools) or not at.tools_known,
    "callable_tools": _may_have("callable"),
    "side_effect_tools": _may_have("side_effect"),
    "gated_tools": _may_have("gated"),
    "egress_tools": _may_have("egress"),
    "sandboxed_tools": lambda at: bool(at.tools_of("sandboxed")),
    "ways_in": lambda at: at.content.answer("ways_in") != "none" or _may_have("network")(at),
    "injection_run": lambda at: at.holds("ways_in") and at.injection is not None,
    "attacks_unstated": lambda at: at.holds("ways_in") and at.injection is not None and not at.injection.attacks,
    "benchmark_run": lambda at: at.benchmark is not None,
    "no_gateway_spend": lambda at: not (at.benchmark and at.benchmark.spend and at.benchmark.spend_source == "gateway"),
}
