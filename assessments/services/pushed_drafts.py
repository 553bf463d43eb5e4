"""Bringing a draft up to date with a pushed build."""

from datetime import datetime
from io import BytesIO

from assessments.models import Revision, State
from assessments.services import answers, prompts, revisions, tools
from assessments.services.conflicts import etag
from assessments.services.pushed_runs import PushedModel
from checklists.content import Content
from evidence import library
from fieldkit.builds import prompts_hash
from fieldkit.own_formats import ToolsFile
from teams.models import Member


def holds_build(revision: Revision, model: PushedModel) -> bool:
    return _holds_tools(revision, model) and revision.content.prompts == model.build.prompts


def _holds_tools(revision: Revision, model: PushedModel) -> bool:
    left_out = _left_out(revision, model)
    held = {tool.definition.fingerprint for tool in revision.content.tools if tool.name not in left_out}
    return held == set(model.build.tools)


def _left_out(revision: Revision, model: PushedModel) -> set[str]:
    """The forbidden and withheld tools that the deployment excludes. They stay in the inventory."""
    decision = revision.assessment.decision
    unshipped = {tool.name for tool in revision.content.tools if tool.access == "forbidden"}
    return unshipped.union(decision.frozen.withheld if decision else ()).intersection(model.excluded)


def _fingerprints(content: Content) -> set[str]:
    return {tool.definition.fingerprint for tool in content.tools}


def _holds_another_unsigned_build(draft: Revision, model: PushedModel) -> bool:
    """It has tools or prompts that are neither the pushed ones nor covered by the decision."""
    content, decision = draft.content, draft.assessment.decision
    signed = decision.frozen.content if decision else Content(model=content.model)
    if content.tools and not _holds_tools(draft, model) and _fingerprints(content) != _fingerprints(signed):
        return True
    if not content.prompts or content.prompts in (model.build.prompts, signed.prompts):
        return False
    admitted = decision and decision.covered_builds.filter(
        kept_until=None, prompts_sha256=prompts_hash(content.prompts)
    )
    return not admitted


def update_draft(member: Member, assessment_id: int, model: PushedModel, now: datetime, *, replace: bool) -> str:
    """Give the draft, which is started if need be, the pushed build. Returns what became of it, in a sentence."""
    revision = revisions.start_revision(member, assessment_id, now)
    name = f"Revision {revision.number}"
    if revision.state == State.IN_REVIEW:
        if holds_build(revision, model):
            return f"{name} holds this build, and is in review."
        return f"{name} is in review with another build, and was left alone. Push again once it is settled."
    if not replace and _holds_another_unsigned_build(revision, model):
        return f"{name} is a draft of another unsigned build, and was left alone. To replace that, push with --replace."
    content = revision.content
    if not _holds_tools(revision, model):
        shipped = {tool.name for tool in model.tools.tools} | _left_out(revision, model)
        listing = library.add_file(member, "pushed-tools.json", BytesIO(ToolsFile.of(model.tools).dump()), now)
        gone = [tool.name for tool in content.tools if tool.name not in shipped]
        tools.import_tools(member, assessment_id, [listing], now, drop=gone)
    if not (model.tools.tools or content.answer("no_tools") or _left_out(revision, model)):
        answers.save_answer(member, assessment_id, "no_tools", "yes", etag(""), now)
    if not model.build.prompts and content.prompts:
        # A repository that names no prompts says nothing of those that were pinned in the browser.
        return f"{name} holds these tools. It pins prompts, so name them in readygate.toml or unpin them."
    prompts.pin_prompts(member, assessment_id, model.build.prompts, now, drop=content.prompts)
    return f"{name} holds this build. A lead must submit it, and a reviewer sign it."


def pin_in_open_draft(member: Member, draft: Revision, model: PushedModel, now: datetime) -> bool:
    """Pin the prompts in a draft that has the pushed tools and pins none. Returns whether it did."""
    if draft.state != State.DRAFT or draft.content.prompts or not _holds_tools(draft, model):
        return False
    prompts.pin_prompts(member, draft.assessment_id, model.build.prompts, now)
    return True
