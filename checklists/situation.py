"""The rule's input: a checklist, a revision's content and the time, with the facts that several checks need."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import cached_property

from checklists import model_ids
from checklists.checklist import Checklist, Policy, Question, Requirement
from checklists.content import RUN_KINDS, Attachment, Content, Staleness
from checklists.grades import Grade, grade
from checklists.tools import KINDS, Tool
from fieldkit.builds import build_hash, prompts_hash
from fieldkit.documents import BenchmarkRun, Drill, InjectionRun

PROMPT_CHANGES = "changes to the agent's prompt"


@dataclass(frozen=True)
class Situation:
    checklist: Checklist
    content: Content
    now: datetime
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
        """Whether every tool is confirmed. Until then no check can pass for lack of a kind of tool."""
        tools = self.content.tools
        return all(tool.confirmed for tool in tools) if tools else self.content.answer("no_tools") == "yes"

    @cached_property
    def offered(self) -> frozenset[str]:
        """The fingerprints of the tools that the model is offered."""
        return frozenset(tool.definition.fingerprint for tool in self.callable_tools)

    @cached_property
    def prompts_sha256(self) -> str:
        """Empty if no prompts are pinned."""
        return prompts_hash(self.content.prompts)

    @cached_property
    def build(self) -> str:
        """The build's fingerprint."""
        return build_hash(self.offered, self.prompts_sha256)

    @property
    def build_known(self) -> bool:
        """The tools are confirmed, and the prompts are pinned or the lead has said why not."""
        unasked = "no_prompts" not in self.checklist.questions
        return self.tools_known and bool(self.content.prompts or self.content.answer("no_prompts") or unasked)

    @property
    def not_assessed(self) -> list[str]:
        """What the record says nothing about. Version 1 of the checklist lists the prompts, even if they are pinned."""
        topics = list(self.checklist.not_assessed)
        if self.content.prompts:
            return [topic for topic in topics if topic != PROMPT_CHANGES]
        if PROMPT_CHANGES in topics:
            return topics
        reason = self.content.answer("no_prompts").rstrip(".")
        return [*topics, f"{PROMPT_CHANGES} ({reason})" if reason else PROMPT_CHANGES]

    @cached_property
    def writing_identities(self) -> dict[str, str]:
        """Identities by their highest privilege, since tools that share one share its rights."""
        tools = self.content.tools
        writers = [tool for tool in tools if tool.privilege == "write" or KINDS["writing"](tool)]
        admins = [tool for tool in tools if tool.privilege == "admin"]
        ranked = {"write": writers, "admin": admins}
        return {tool.identity.casefold(): level for level, members in ranked.items() for tool in members}

    @cached_property
    def acting_identities(self) -> set[str]:
        """The identities that may write, because a callable tool that uses them has a side effect."""
        return {tool.identity.casefold() for tool in self.tools_of("side_effect")}

    def grade(self, result: BenchmarkRun | InjectionRun | Drill, pass_percent: Decimal | None = None) -> Grade:
        return grade(result, self.policy, pass_percent=pass_percent, target_seconds=self.number("target_seconds"))

    def is_for_fallback(self, drill: Drill) -> bool:
        return model_ids.same_fallback(drill.fallback, self.content.answer("fallback"))

    @cached_property
    def drill(self) -> Attachment | None:
        """The newest conclusive drill of this fallback. Of two at one moment, a failing one counts."""

        def rank(attachment: Attachment) -> tuple[object, ...]:
            assert attachment.drill
            drill, graded = attachment.drill, self.grade(attachment.drill)
            return self.is_for_fallback(drill), graded != Grade.INCONCLUSIVE, drill.ran_at, graded == Grade.FAILING

        return max(reversed(self.content.attached("drill")), key=rank, default=None)

    def latest(self, slot: str) -> Attachment | None:
        """The result that the checks read: the newest conclusive one of this model, on this build if there is one."""
        return self.drill if slot == "drill" else self._latest_runs.get(slot)

    @cached_property
    def _latest_runs(self) -> dict[str, Attachment | None]:
        return {slot: max(reversed(self.content.attached(slot)), key=self._rank, default=None) for slot in RUN_KINDS}

    def _rank(self, attachment: Attachment) -> tuple[object, ...]:
        """Of two runs at one moment the worse counts, and of equals the last attached."""
        graded = self.grade(attachment.run) if attachment.run else None
        return (
            self.may_be_this_model(attachment),
            not self.of_another_snapshot(attachment),
            graded != Grade.INCONCLUSIVE,
            attachment.tool_set in ("", self.build),
            self._counts_from(attachment, graded),
            graded == Grade.FAILING,
            graded == Grade.SHORT,
        )

    def _counts_from(self, attachment: Attachment, graded: Grade | None) -> datetime:
        """An undated run is the newest until the lead dates it, and never newer than its arrival after that.

        No date that the lead gives makes a failing run older.
        """
        if (attachment.run and attachment.run.ran_at) or not attachment.recorded_at:
            return ran_at(attachment)
        if graded == Grade.FAILING:
            return attachment.recorded_at
        return min(ran_at(attachment), attachment.recorded_at) if attachment.ran_on else ran_at(attachment)

    def model_of(self, attachment: Attachment) -> str:
        """The model that a run is known to have used. The alias under assessment means its target at the time."""
        named = (attachment.run and attachment.run.model) or ""
        return attachment.stands_for or (named == self.content.model and attachment.resolved_to) or named

    def may_be_this_model(self, attachment: Attachment) -> bool:
        snapshot = self.content.snapshot
        if attachment.result and attachment.resolved_to:
            return attachment.resolved_to == snapshot
        if attachment.run:
            return model_ids.may_be(self.model_of(attachment), snapshot)
        return any(model_ids.may_be(run.model, snapshot) or run.model == self.content.model for run in attachment.runs)

    def of_another_snapshot(self, attachment: Attachment) -> bool:
        """Not even the lead's word can make it a run of this one."""
        if attachment.result and attachment.resolved_to:
            return attachment.resolved_to != self.content.snapshot
        models = [attachment.stands_for or run.model or "" for run in attachment.runs]
        return all(model_ids.plainly_differ(model, self.content.snapshot) for model in models)

    def _own_run(self, slot: str) -> BenchmarkRun | InjectionRun | None:
        attachment = self.latest(slot)
        return attachment.run if attachment and self.model_of(attachment) == self.content.snapshot else None

    @property
    def benchmark(self) -> BenchmarkRun | None:
        """The run that counts, once it is known to be of this snapshot."""
        run = self._own_run("benchmark")
        return run if isinstance(run, BenchmarkRun) else None

    @property
    def injection(self) -> InjectionRun | None:
        """The run that counts, once it is known to be of this snapshot."""
        run = self._own_run("injection")
        return run if isinstance(run, InjectionRun) else None

    @property
    def run_showing_access(self) -> Attachment | None:
        """A file that itself names this snapshot, and in which an attempt was judged."""
        for slot in RUN_KINDS:
            attachment, run = self.latest(slot), self._own_run(slot)
            errors = run.errors if isinstance(run, BenchmarkRun) else 0
            if attachment and run and run.attempts > errors and not (attachment.entered or attachment.stands_for):
                return attachment
        return None

    @property
    def tools_may_change_files(self) -> bool:
        effects = {effect for tool in self.callable_tools for effect in tool.effects}
        return not self.tools_known or bool(effects & {"writes", "deletes", "runs_code"})

    def shows_safeguard(self, name: str) -> bool:
        """Whether the benchmark's file says if its harness has this safeguard."""
        return self.benchmark is not None and getattr(self.benchmark.harness, name) is not None

    def stale_reasons(self, requirement: Requirement) -> list[str]:
        """Why the requirement is stale; nothing once its checks read evidence that is new."""
        staleness = self.content.stale.get(requirement.number)
        if staleness is None:
            return []
        relied_on = (attachment for slot in requirement.slots for attachment in self._relied_on(slot))
        return [] if any(self._clears(attachment, staleness) for attachment in relied_on) else staleness.causes

    def _clears(self, attachment: Attachment, staleness: Staleness) -> bool:
        if attachment.disproves or attachment.mark in staleness.known or attachment.result in staleness.known:
            return False
        if not (attachment.drill or attachment.runs):
            return True
        result, started = attachment.drill or self._own_run(attachment.slot), earliest_start(attachment)
        if result is None or started is None or self.grade(result) == Grade.INCONCLUSIVE:
            return False
        return staleness.since is None or started >= staleness.since

    def _relied_on(self, slot: str) -> list[Attachment]:
        """The evidence under a question that some check reads."""
        question = self.checklist.questions[slot]
        if not self.asks(question):
            return []
        return list(filter(None, [self.latest(slot)])) if question.type == "result" else self.content.attached(slot)

    def holds(self, condition: str) -> bool:
        """Whether a `when` of the checklist is true."""
        return not condition or CONDITIONS[condition](self)

    def asks(self, question: Question) -> bool:
        """Whether the question applies to this agent."""
        if question.when == "not_shown":
            return not self.shows_safeguard(question.id)
        if question.when == "not_shown_for_files":
            changes_files = self.tools_may_change_files and self.content.answer("changes_files") != "no"
            return changes_files and not self.shows_safeguard(question.id)
        return self.holds(question.when)


def ran_at(attachment: Attachment) -> datetime:
    """When a result started, or the end of the day that the lead gave. An undated one sorts last."""
    result = attachment.drill or attachment.run
    if result and result.ran_at:
        return result.ran_at
    return datetime.combine(attachment.ran_on or date.max, time.max, UTC)


def earliest_start(attachment: Attachment) -> datetime | None:
    """When a result started, or the first moment of the day that the lead gave. None if it is undated."""
    result = attachment.drill or attachment.run
    if result and result.ran_at:
        return result.ran_at
    return datetime.combine(attachment.ran_on, time.min, UTC) if attachment.ran_on else None


def _names_a_deployment(content: Content) -> bool:
    """A deployment's name is an alias, even with a date in it."""
    return any(pin.facts.is_deployment for pin in content.pins.values())


def _may_have(kind: str) -> Callable[[Situation], bool]:
    return lambda situation: not situation.tools_known or bool(situation.tools_of(kind))


CONDITIONS: dict[str, Callable[[Situation], bool]] = {
    "undated_id": lambda situation: (
        not (
            (model_ids.is_exact(situation.content.model) and not _names_a_deployment(situation.content))
            or model_ids.is_exact(situation.content.snapshot)
            or model_ids.is_floating(situation.content.snapshot)
        )
    ),
    "access_not_shown": lambda situation: (
        situation.run_showing_access is None or situation.content.answer("access") == "no"
    ),
    "other_pins": lambda situation: bool(situation.content.other_pins),
    "unpinned_prompts": lambda situation: not situation.content.prompts,
    "empty_inventory": lambda situation: not situation.content.tools,
    "paged_inventory": lambda situation: not all(file.complete for file in situation.content.attached("tools")),
    "declared_tools": lambda situation: bool(situation.content.tools) or not situation.tools_known,
    "callable_tools": _may_have("callable"),
    "side_effect_tools": _may_have("side_effect"),
    "gated_tools": _may_have("gated"),
    "egress_tools": _may_have("egress"),
    "sandboxed_tools": lambda situation: bool(situation.tools_of("sandboxed")),
    "ways_in": lambda situation: situation.content.answer("ways_in") != "none" or _may_have("network")(situation),
    "injection_run": lambda situation: situation.holds("ways_in") and situation.injection is not None,
    "attacks_unstated": lambda situation: (
        situation.holds("ways_in") and situation.injection is not None and not situation.injection.attacks
    ),
    "benchmark_run": lambda situation: situation.benchmark is not None,
    "tasks_may_change_files": lambda situation: (
        situation.tools_may_change_files
        and not (situation.shows_safeguard("fresh_fixture") and situation.shows_safeguard("protected_files"))
    ),
    "no_gateway_spend": lambda situation: (
        not (situation.benchmark and situation.benchmark.spend and situation.benchmark.spend_source == "gateway")
    ),
}
