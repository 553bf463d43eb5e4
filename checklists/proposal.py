"""What the lead proposes, whether the evidence allows it, and how long it would hold."""

from dataclasses import dataclass
from datetime import date, timedelta

from pydantic import BaseModel

from checklists.routine import demanded_runs
from checklists.rule import Outcome, Verdict
from checklists.situation import Situation
from fieldkit.wording import day, listed

MEANINGS = {
    Outcome.DEPLOY: "Production, with all callable tools.",
    Outcome.CONTAIN: "Production, without the withheld tools.",
    Outcome.TRIAL: "A bounded experiment, not production.",
    Outcome.WAIT: "Nothing ships.",
}
DATE_NAMES = {
    Outcome.DEPLOY: "review date",
    Outcome.CONTAIN: "review date",
    Outcome.TRIAL: "end date",
    Outcome.WAIT: "revisit date",
}
TERMS = {
    Outcome.TRIAL: {"audience": "Audience", "budget": "Budget", "exit_criteria": "Exit criteria"},
    Outcome.WAIT: {"awaited": "What is awaited"},
}
MAX_WAIT_DAYS = 3650
MODEL, FALLBACK = "model", "fallback"  # these retire, where the rest expire
EXPIRING = {
    "drill": "drill",
    "injection_fresh": "injection run",
    "benchmark_fresh": "benchmark",
    "pin_snapshot": MODEL,
    "fallback": FALLBACK,
}


class Proposal(BaseModel):
    outcome: Outcome
    rationale: str
    until: date
    terms: dict[str, str] = {}
    gap_owners: dict[int, str] = {}  # by requirement
    also_withheld: list[str] = []  # by the lead's choice
    routine: bool | None = None  # prompt edits hold without a new signature; None where that is not offered

    @property
    def terms_in_words(self) -> list[tuple[str, str]]:
        named = [(label, self.terms[name]) for name, label in TERMS.get(self.outcome, {}).items()]
        return [*named, (DATE_NAMES[self.outcome].capitalize(), day(self.until))]


@dataclass(frozen=True)
class Expiry:
    """A date that ends a decision."""

    until: date  # the last day on which the decision holds, in UTC
    what: str  # "review date", "drill", "waiver", "model"
    requirement: int | None = None

    @property
    def reason(self) -> str:
        if self.what in (MODEL, FALLBACK):
            return f"{self.what} retires"
        return f"{self.what} expires" if self.requirement else self.what


def longest_days(situation: Situation, outcome: Outcome) -> int | None:
    return {Outcome.WAIT: None, Outcome.TRIAL: situation.policy.trial_days}.get(outcome, situation.policy.review_days)


def withheld(proposal: Proposal, situation: Situation, verdict: Verdict) -> list[str]:
    names = {*verdict.withheld, *proposal.also_withheld}
    return [tool.name for tool in situation.callable_tools if tool.name in names]


def offers_routine(outcome: Outcome, situation: Situation, verdict: Verdict) -> bool:
    return outcome != Outcome.WAIT and bool(demanded_runs(situation, verdict))


def settled(proposal: Proposal, situation: Situation, verdict: Verdict) -> Proposal:
    """The proposal as it will be signed: a Deploy that withholds is a Contain, and only its own terms are kept."""
    chosen = [name for name in withheld(proposal, situation, verdict) if name not in verdict.withheld]
    outcome = Outcome.CONTAIN if proposal.outcome == Outcome.DEPLOY and chosen else proposal.outcome
    owned = {gap.requirement for gap in verdict.gaps} if outcome == Outcome.CONTAIN else set()
    return Proposal(
        outcome=outcome,
        rationale=proposal.rationale.strip(),
        until=proposal.until,
        terms={name: proposal.terms.get(name, "").strip() for name in TERMS.get(outcome, {})},
        gap_owners={number: proposal.gap_owners.get(number, "").strip() for number in sorted(owned)},
        also_withheld=[] if outcome == Outcome.WAIT else chosen,
        routine=proposal.routine if offers_routine(outcome, situation, verdict) else None,
    )


def objections(proposal: Proposal, situation: Situation, verdict: Verdict) -> dict[str, str]:
    """Why a settled proposal cannot be submitted, by the field at fault."""
    outcome = proposal.outcome
    by_field = {}
    if outcome.rank > verdict.ceiling.rank:
        by_field["outcome"] = f"The evidence allows {verdict.ceiling.label} at most."
    elif outcome != Outcome.WAIT and 0 < len(situation.callable_tools) == len(withheld(proposal, situation, verdict)):
        by_field["also_withheld"] = "With every tool withheld nothing can ship. Propose Wait, or leave a tool in."
    if proposal.routine is None and offers_routine(outcome, situation, verdict):
        by_field["routine"] = "Say whether prompt edits hold without a new signature."
    if not proposal.rationale:
        by_field["rationale"] = "Say why this is the right outcome."
    most = longest_days(situation, outcome) or MAX_WAIT_DAYS
    if proposal.until <= situation.today:
        by_field["until"] = f"The {DATE_NAMES[outcome]} must be after today."
    elif proposal.until > situation.today + timedelta(most):
        latest = day(situation.today + timedelta(most))
        by_field["until"] = f"The {DATE_NAMES[outcome]} can be {most} days out at most, which is {latest}."
    by_field |= {name: f"A {outcome.label} needs this." for name, text in proposal.terms.items() if not text}
    return by_field | {
        f"owner_{n}": "Name who will close this gap." for n, name in proposal.gap_owners.items() if not name
    }


def expiries(proposal: Proposal, verdict: Verdict) -> list[Expiry]:
    """Each date that ends the decision, earliest first."""
    dates = [Expiry(proposal.until, DATE_NAMES[proposal.outcome])]
    for result in verdict.results:
        if result.expires:
            what = "waiver" if result.status == "waived" else EXPIRING[result.id]
            dates.append(Expiry(result.expires, what, result.requirement))
    return sorted(dates, key=lambda expiry: expiry.until)


def no_longer_allowed(outcome: Outcome, kept_out: list[str], verdict: Verdict) -> str:
    """Why a submitted outcome and its tools fall outside a later verdict; empty if they do not."""
    if outcome.rank > verdict.ceiling.rank:
        gap = verdict.result(verdict.between[outcome][0])
        return f"The evidence now allows {verdict.ceiling.label} at most. {gap.reason if gap else ''}"
    more = [name for name in verdict.withheld if name not in kept_out]
    return f"The evidence now withholds {listed(more)}." if more and outcome != Outcome.WAIT else ""
