"""May this system run this snapshot, at this stage, with these tools? Worked out afresh each time, and logged."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from django.db.models import Q, QuerySet
from django.utils.text import slugify

from assessments import standing
from assessments.models import Assessment, Cause, GateAnswer, Hotfix, Revision, State
from boundary.queries import prepared
from checklists.rule import Outcome
from checklists.tools import set_hash
from formats.documents import Tools
from formats.wording import listed

Stage = Literal["production", "trial"]
STAGES: dict[str, tuple[Stage, ...]] = {
    Outcome.DEPLOY: ("production", "trial"),
    Outcome.CONTAIN: ("production", "trial"),
    Outcome.TRIAL: ("trial",),
    Outcome.WAIT: (),
}


@dataclass(frozen=True)
class Question:
    system: str  # its slug
    model: str
    stage: Stage
    tools: Tools | str  # or why there is no list
    commit: str = ""


@dataclass(frozen=True)
class Position:
    """How a decision's gate stands, whatever the tools."""

    stages: tuple[Stage, ...]  # those that are open
    reasons: tuple[str, ...] = ()  # why not all are
    hotfix: Hotfix | None = None  # the exception that holds them open

    @property
    def label(self) -> str:
        if not self.stages:
            return "Closed"
        return ("Open" if "production" in self.stages else "Trial only") + (" by exception" if self.hotfix else "")


def stages_of(outcome: str, independent: bool) -> tuple[Stage, ...]:
    """Those that a decision opens while it holds."""
    return STAGES[outcome] if independent else ()


def covering(hotfixes: Iterable[Hotfix], causes: list[Cause], moment: datetime) -> Hotfix | None:
    """An exception that runs at that moment and was signed in the knowledge of every one of the causes."""
    keys = {cause.key for cause in causes}
    running = (one for one in hotfixes if one.signed_at and one.ends_at and one.signed_at <= moment < one.ends_at)
    return next((one for one in running if keys <= set(one.covers)), None)


def position(decision: Revision | None, causes: list[Cause], now: datetime) -> Position:
    """`causes` are all that stand against the decision, from `standing.known_causes`."""
    if decision is None:
        return Position((), ("No decision has been signed for this system and model.",))
    if decision.state == State.REVOKED:
        return Position((), (f"The decision no longer stands. {decision.revocation}",))
    if not decision.independent:
        return Position((), ("The decision was not independently reviewed.",))
    stages = stages_of(decision.outcome, decision.independent)
    limit = () if "production" in stages else (f"The decision is {Outcome(decision.outcome).label}.",)
    if not causes or not stages:
        return Position(stages, limit)
    if hotfix := covering(decision.hotfixes.order_by("-ends_at"), causes, now):
        return Position(stages, limit, hotfix)
    return Position((), tuple(f"The decision has re-opened. {cause.text}" for cause in causes))


def objections_to_tools(decision: Revision, tools: Tools) -> list[str]:
    """A pipeline may ship fewer tools than were signed, but no other and no altered one."""
    signed, withheld = {tool.name: tool for tool in decision.frozen.content.tools}, set(decision.frozen.withheld)
    faults: dict[str, list[str]] = {}
    for offered in tools.tools:
        tool = signed.get(offered.name)
        if tool is None:
            fault = "Not in the signed inventory"
        elif tool.access == "forbidden":
            fault = "Forbidden"
        elif tool.name in withheld:
            fault = "Withheld"
        elif offered.fingerprint != tool.definition.fingerprint:
            part = "Description" if offered.schema_text == tool.definition.schema_text else "Schema"
            fault = f"{part} differs from the signed one"
        else:
            continue
        faults.setdefault(fault, []).append(offered.name)
    reasons = [f"{fault}: {listed(names, 50)}." for fault, names in faults.items()]
    return reasons if tools.complete else [*reasons, "The tool list is only one page of a longer one."]


@prepared
def _matching(team_id: int, slug: str, model: str) -> QuerySet[Assessment]:
    found = Assessment.objects.filter(
        Q(model=model) | Q(decision__snapshot=model), system__team=team_id, system__slug=slug
    )
    decision = ("state", "outcome", "independent", "revocation", "signed_at", "frozen_json", "assessment")
    return found.select_related("decision").only(
        "model", "system", "asked", *(f"decision__{name}" for name in decision)
    )


def _assessment_for(team_id: int, question: Question) -> Assessment | None:
    """The one with this id; failing a decision there, the one last signed whose id resolved to this snapshot."""
    found = _matching(team_id, question.system, question.model)
    signed = [(one.model == question.model, one.decision.signed_at, one.pk) for one in found if one.decision]
    return next((one for one in found if not signed or one.pk == max(signed)[2]), None)


def _not_found(team_id: int, question: Question) -> str:
    slug = slugify(question.system, allow_unicode=True)
    known = Assessment.objects.filter(system__team=team_id, system__slug=slug).order_by("-pk")
    models = list(known.values_list("model", flat=True)[:5])
    hint = f" The system {slug} has {listed(models)}." if models else ""
    return f"There is no assessment of {question.model} for a system with the slug {question.system}.{hint}"


def ask(team_id: int, asked_by: str, question: Question, now: datetime) -> GateAnswer:
    """Answer and log. Nothing here waits for the worker, so the gate shuts by itself if nothing is watching."""
    assessment = _assessment_for(team_id, question)
    decision = assessment.decision if assessment else None
    if assessment and decision:
        decision.assessment = assessment
    stands = position(decision, standing.known_causes(decision, now) if decision else [], now)
    reasons = [] if question.stage in stands.stages else list(stands.reasons)
    if assessment is None:
        reasons = [_not_found(team_id, question)]
    if isinstance(question.tools, str):
        reasons.append(question.tools)
    elif decision and stands.stages:
        reasons += objections_to_tools(decision, question.tools)
    allowed = question.stage in stands.stages and not reasons
    if assessment and not assessment.asked:
        Assessment.objects.filter(pk=assessment.pk).update(asked=True)
    return GateAnswer.objects.create(
        team_id=team_id,
        assessment=assessment,
        revision=decision,
        hotfix=stands.hotfix if allowed else None,
        system=question.system,
        model=question.model,
        stage=question.stage,
        commit=question.commit,
        tools_sha256="" if isinstance(question.tools, str) else set_hash(question.tools.tools),
        allowed=allowed,
        reasons=reasons,
        asked_by=asked_by,
        at=now,
    )
