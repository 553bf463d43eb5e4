"""Checking that a sealed admission agrees with itself, and with the decision that it names."""

from fieldkit import builds
from fieldkit.seals import NotVerified, SealedAdmission, SealedDecision, Statement
from fieldkit.wording import listed


def check_build(admission: SealedAdmission) -> None:
    """Raises `NotVerified`."""
    if admission.build != builds.build_hash(admission.tools, builds.prompts_hash(admission.prompts)):
        raise NotVerified("Its build's fingerprint does not follow from its tools and prompts.")


def check_against_decision(admission: SealedAdmission, statement: Statement[SealedDecision]) -> None:
    """Raises `NotVerified` unless the decision's routine term lets these runs admit these tools."""
    decision = statement.predicate
    if admission.decision != statement.subject[0].digest.sha256 or any(
        getattr(admission, name) != getattr(decision, name) for name in ("system", "model", "snapshot", "revision")
    ):
        raise NotVerified("It names another decision than the one beside it.")
    if not decision.routine_runs:
        raise NotVerified("Its decision does not let prompt edits hold without a new signature.")
    kinds = [run.kind for run in admission.runs]
    if sorted(kinds) != sorted(decision.routine_runs):
        raise NotVerified(
            f"Its decision demands these runs: {listed(decision.routine_runs)}. It has: {listed(kinds) or 'none'}."
        )
    tools = decision.tool_policy.tools
    allowed = {tool.fingerprint for tool in tools if tool.access != "forbidden" and not tool.withheld}
    if not allowed.issuperset(admission.tools):
        raise NotVerified("Its build has a tool that its decision does not allow.")
