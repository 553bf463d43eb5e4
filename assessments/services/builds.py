"""Making builds, and comparing them with a revision's."""

from collections.abc import Collection, Mapping

from assessments.models import Build, Revision
from checklists.situation import Situation
from fieldkit.builds import build_hash, prompts_hash


def make_build(tools: Collection[str], prompts: Mapping[str, str]) -> Build:
    """An unsaved build of these tools' fingerprints and prompts' hashes."""
    prompts_sha256 = prompts_hash(prompts)
    return Build(
        sha256=build_hash(tools, prompts_sha256),
        tools=sorted(tools),
        prompts=dict(prompts),
        prompts_sha256=prompts_sha256,
    )


def save_build(build: Build) -> Build:
    Build.objects.filter(pk=build.pk, tools__isnull=True).update(tools=build.tools)
    Build.objects.bulk_create([build], ignore_conflicts=True)
    return build


def allowed_tools(decision: Revision) -> set[str]:
    """The fingerprints of the tools that it neither forbids nor withholds."""
    frozen = decision.frozen
    tools = (tool for tool in frozen.content.tools if tool.access != "forbidden" and tool.name not in frozen.withheld)
    return {tool.definition.fingerprint for tool in tools}


def has_no_other_tools(build: Build, situation: Situation) -> bool:
    """The build has the revision's tools, or some of them."""
    return build.sha256 == situation.build or (build.tools is not None and situation.offered.issuperset(build.tools))


def lacking_tools(build: Build, draft: Revision, situation: Situation, *, is_failing: bool = False) -> list[str] | None:
    """If a run on the build counts for the draft, the names of the draft's tools that it lacks. Otherwise None.

    It may lack those that the decision withholds, since a Contain ships without them. For a failing run it may lack
    any, since a signature would cover that build too. A draft that pins no prompts compares by tools alone.
    """
    if situation.prompts_sha256 not in ("", build.prompts_sha256) or not has_no_other_tools(build, situation):
        return None
    present = situation.offered if build.tools is None else set(build.tools)
    lacking = [tool.name for tool in situation.callable_tools if tool.definition.fingerprint not in present]
    decision = draft.assessment.decision
    if is_failing or not lacking:
        return lacking
    return lacking if decision and set(lacking) <= set(decision.frozen.withheld) else None
