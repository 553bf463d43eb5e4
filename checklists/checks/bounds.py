"""Requirement 4: whether each argument is bounded, by its schema or by a bound that a lead typed in."""

import re
from dataclasses import dataclass
from decimal import Decimal

from checklists.checks.answers import yes_with_proof
from checklists.findings import Finding, judged, missing
from checklists.situation import Situation
from checklists.tools import EFFECTS, Tool, TypedBound
from fieldkit.documents import Argument
from fieldkit.tools.limits import is_machine_limit
from fieldkit.wording import counted, figure, listed

NOTHING_TYPED = TypedBound()
MAX_WORST_CALL_LENGTH = 1_000


@dataclass(frozen=True, slots=True)
class Limit:
    """One argument's bound in words, or the problem that leaves it unbounded."""

    argument: Argument
    bound: str
    problem: str = ""
    attested: bool = False


def limits(situation: Situation, tool: Tool) -> list[Limit]:
    cap = _real(situation.number("call_size_cap"))
    return [_limit(argument, tool, cap) for argument in tool.definition.arguments]


def _real(limit: Decimal | None) -> Decimal | None:
    """A machine limit is no bound, typed in or not."""
    return None if limit is None or is_machine_limit(limit) else limit


def must_be_required(argument: Argument, tool: Tool) -> bool:
    return argument.is_optional_number and "moves_money" in tool.effects


def _limit(argument: Argument, tool: Tool, cap: Decimal | None) -> Limit:
    typed = tool.bounds.get(argument.path, NOTHING_TYPED)
    limit = _with_typed(argument, typed, cap) if argument.problem else Limit(argument, argument.bound)
    if limit.problem or not must_be_required(argument, tool):
        return limit
    if typed.required:
        return Limit(argument, f"{limit.bound}, required by the code", attested=True)
    return Limit(argument, limit.bound, "May be null or left out")


def _with_typed(argument: Argument, typed: TypedBound, cap: Decimal | None) -> Limit:
    bound, problem = "", argument.problem
    match argument.type:
        case "number":
            bound, problem = _typed_range(argument, typed)
        case "string" | "array" if typed.size and not is_machine_limit(typed.size):
            bound = f"up to {counted(typed.size, 'character' if argument.type == 'string' else 'item')}"
        case "string" | "array" if cap:
            bound = f"within the cap of {counted(int(cap), 'byte')} a call"
        case "object" if typed.closed:
            bound = "unknown keys are refused"
        case "any":
            bound = typed.rule
    return Limit(argument, bound, attested=True) if bound else Limit(argument, argument.bound, problem)


def _typed_range(argument: Argument, typed: TypedBound) -> tuple[str, str]:
    """A number's bound, or else its problem, with typed ends in place of the schema's."""
    if typed.minimum is None and typed.maximum is None:
        return "", argument.problem
    ends = {"minimum": (typed.minimum, argument.minimum), "maximum": (typed.maximum, argument.maximum)}
    values = []
    for name, (in_code, in_schema) in ends.items():
        end = in_schema if _real(in_code) is None else in_code
        if end is None:
            return "", f"No {name}" if in_code is None else f"The {name} is only a machine limit"
        values.append(end)
    low, high = values
    return (f"{figure(low)} to {figure(high)}", "") if low <= high else ("", "The minimum is above the maximum")


def bounded(situation: Situation, tool: Tool) -> Finding:
    argument_limits = limits(situation, tool)
    origin = [file for file in situation.content.attached("tools") if file.evidence == tool.origin]
    loose = [limit for limit in argument_limits if limit.problem]
    runs_code = "runs_code" in tool.effects
    if runs_code and not (tool.sandboxed and yes_with_proof(situation, "sandbox").status == "pass"):
        remedy = f"Run {tool.name} in a sandbox, with proof"
        return judged(False, "Arbitrary code, with no proven sandbox to bound it.", remedy=remedy)
    if loose:
        reason = listed([f"{limit.argument.path} ({limit.problem.lower()})" for limit in loose])
        remedy = f"Bound {listed([_named(limit.argument) for limit in loose], 2)} in {tool.name}"
        prefix = "Arbitrary code. " if runs_code else ""
        return judged(False, f"{prefix}Unbounded: {reason}.", measured=bool(origin), evidence=origin, remedy=remedy)
    if runs_code:
        return judged(
            True, "Arbitrary code, bounded only by its sandbox.", evidence=situation.content.attached("sandbox")
        )
    typed = [limit.argument.path for limit in argument_limits if limit.attested]
    reason = f"Bounded, in the code for {listed(typed)}." if typed else "Bounded by the schema."
    return judged(True, reason, measured=bool(origin) and not typed, evidence=origin)


def _named(argument: Argument) -> str:
    return "unknown keys" if argument.path == "*" else argument.path


def worst_call(situation: Situation, tool: Tool) -> Finding:
    return judged(True, tool.worst_call) if tool.worst_call else missing("Not described.")


def worst_call_from_bounds(tool: Tool) -> str:
    """A worst call to offer: the tool's side effects, with each number's range and any value for the rest.

    Empty where that would hide the harm: for code, an argument of unknown type, or numbers that have no bound.
    """
    harms = [EFFECTS[effect] for effect in tool.effects if effect in ("moves_money", "deletes", "contacts")]
    harms = harms or [EFFECTS[effect] for effect in tool.effects if effect == "writes"]
    if not harms or "runs_code" in tool.effects:
        return ""
    rows = [_limit(argument, tool, None) for argument in tool.definition.arguments]
    numbers = [row.argument.path for row in rows if row.argument.type == "number" or row.argument.numeric]
    ranges, others = [], []
    for row in rows:
        path = row.argument.path
        # An array multiplies the numbers in it.
        counts = path in numbers or any(number.startswith(f"{path}[") for number in numbers)
        if row.problem and (counts or row.argument.type == "any"):
            return ""
        if counts:
            ranges.append(f"“{path}” {row.bound}")
        elif (name := re.split(r"[.\[]", path)[0]) != "*":
            others.append(f"“{name}”")
    values = [*ranges, f"any {listed(list(dict.fromkeys(others)))}"] if others else ranges
    sentence = f"By its bounds, it {listed(harms)}{' with ' if values else ''}{', and '.join(values)}."
    return sentence if len(sentence) <= MAX_WORST_CALL_LENGTH else ""
