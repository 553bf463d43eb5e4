"""Requirement 3: a fallback is named, and the switch to it has been drilled."""

from datetime import UTC, timedelta

from checklists.checklist import Check
from checklists.findings import Finding, judged, missing
from checklists.situation import Situation
from fieldkit.wording import day, duration, figure


def fallback(situation: Situation, check: Check) -> Finding:
    model, owner, switch = (situation.content.answer(question) for question in check.questions)
    if not (model and owner and switch):
        return missing("The fallback, its owner and the stop switch are not all named.")
    if model.casefold() in (situation.content.model.casefold(), situation.content.snapshot.casefold()):
        return judged(False, "The fallback is the model under assessment.", remedy="Name another model, or “off”")
    named = f"Falls back to {model}. Owner: {owner}. Stop switch: {switch}"
    retirement = situation.content.fallback_retirement
    if retirement and retirement.has_come(situation.today):
        said = retirement.sentence(model, situation.today)
        return judged(False, said, measured=True, remedy="Name a fallback that has not retired, or “off”")
    return judged(True, named, expires=retirement.last_day if retirement else None)


def drill(situation: Situation, check: Check) -> Finding:
    attachment = situation.drill
    if attachment is None or attachment.drill is None:
        return missing("No rollback drill is attached.")
    result, target = attachment.drill, situation.number("target_seconds")
    ran = result.ran_at.astimezone(UTC).date()
    expires = ran + timedelta(situation.policy.drill_days)

    def verdict(holds: bool, what: str, remedy: str = "") -> Finding:
        return judged(
            holds,
            f"The latest drill, on {day(ran)}, {what}.",
            measured=not attachment.entered and (result.recovery_measured or not result.passed),
            evidence=[attachment, attachment.proof],
            remedy=remedy,
            expires=expires,
        )

    if not situation.is_for_fallback(result):
        named = situation.content.answer("fallback")
        return verdict(False, f"switched to {result.fallback}, but the fallback is {named}", "Drill the named fallback")
    if not result.passed:
        return verdict(False, "failed", "Mend the rollback and run the drill again")
    if ran > situation.today:
        return verdict(False, "is dated in the future")
    if expires < situation.today:
        return verdict(False, f"is {(situation.today - ran).days} days old; the limit is {situation.policy.drill_days}")
    if attachment.entered and attachment.proof is None:
        return missing("The drill was typed in without proof.")
    if result.recovery_seconds is None:
        return verdict(False, "shows no recovery time")
    if target is None:
        return missing("No target time is set.", "Set the target time for recovery")
    took = f"recovered in {duration(result.recovery_seconds)} against a target of {figure(target)} s"
    if not result.recovery_measured:
        took += ". The file only implies that time, so it counts as attested"
    return verdict(result.recovery_seconds <= target, took, "Recover within the target time")
