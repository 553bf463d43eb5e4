"""What will be, or was, signed. The lead who submits and the reviewer who signs see the same."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.urls import reverse

from assessments.models import Assessment, Revision, Signature
from assessments.presenters.definitions import DefinitionChange, definition_changes
from assessments.presenters.pins import pin_rows
from assessments.presenters.prompts import PromptComparison
from assessments.presenters.revision import RevisionPresenter
from assessments.presenters.sources import source_changes
from assessments.services import bad_news, coverage, kept_builds, review, submissions, validity
from assessments.services.acceptances import accepted_before
from assessments.services.differences import differences
from checklists.concessions import concessions
from checklists.content import Content
from checklists.custom import departures
from checklists.findings import CheckResult
from checklists.progress import highlights, progress
from fieldkit.wording import listed
from teams import invitations
from teams.models import Member, Role

MAX_TOOLS_INLINE = 10
RECENT_GATE_ANSWERS = 20


def _group_alike(results: Iterable[CheckResult]) -> list[list[CheckResult]]:
    """Group the tools that pass a check on the same basis and evidence. Any other result is a group of one."""
    groups: dict[object, list[CheckResult]] = {}
    for result in results:
        if result.applies:
            alike = result.tool and result.status == "pass"
            groups.setdefault((result.title, result.basis, result.evidence) if alike else result.id, []).append(result)
    return list(groups.values())


def _content(revision: Revision) -> Content:
    return revision.frozen.content if revision.sha256 else revision.content


def compare_prompts(last: Revision | None, revision: Revision) -> PromptComparison:
    url = reverse("revision-prompts", args=[revision.assessment_id, revision.number])
    return PromptComparison(revision.team_id, _content(last).prompts if last else {}, _content(revision).prompts, url)


def changed_definitions(last: Revision | None, revision: Revision) -> list[DefinitionChange]:
    return definition_changes(
        _content(last).tools if last else [], [tool.definition for tool in _content(revision).tools]
    )


def _pipeline_sends_no_prompts(assessment: Assessment) -> bool:
    recent = assessment.gate_answers.order_by("-at").values_list("prompts_sha256", flat=True)[:RECENT_GATE_ANSWERS]
    return set(recent) == {""}


def dossier_context(assessment: Assessment, presenter: RevisionPresenter) -> dict[str, Any]:
    """For `parts/dossier.html`."""
    content = presenter.content
    checklist = presenter.situation.checklist
    revision = presenter.revision
    last = bad_news.last_independent(revision)
    context = {
        "assessment": assessment,
        "presenter": presenter,
        "revision": revision,
        "gaps": [gap for gap in presenter.verdict.gaps if gap.status != "stale" or not presenter.is_draft],
        "concessions": concessions(presenter.situation, presenter.verdict)
        if presenter.is_draft
        else revision.frozen.concessions,
        "bad_news": (
            bad_news.collect(revision, presenter.situation, presenter.verdict)
            if presenter.is_draft
            else bad_news.as_frozen(revision.frozen, checklist)
        ),
        "self_signed_before": revision.number > (last.number if last else 0) + 1,
        "highlights": highlights(presenter.verdict),
        "confirmed": [
            (checklist.numbered[number], confirmation) for number, confirmation in sorted(content.confirmed.items())
        ],
        "departures": departures(checklist) if presenter.is_draft else revision.frozen.departures,
        "pins": pin_rows(presenter),
        "prompts": compare_prompts(last, revision),
        "prompts_unsent": content.prompts and not revision.signed_at and _pipeline_sends_no_prompts(assessment),
        "sections": [
            (step, _group_alike(presenter.verdict.of(step.requirement.number)))
            for step in progress(checklist, presenter.verdict, final=True)
        ],
    }
    if last:
        signed = last.frozen.content
        moved = {
            content.pin_label(key): (signed.pins[key].version, pin.version)
            for key, pin in content.pins.items()
            if key in signed.pins and signed.pins[key].source == pin.source and signed.pins[key].version != pin.version
        }
        differing = list(differences(checklist, signed, content))
        if not presenter.is_draft and revision.frozen.routine_runs != last.frozen.routine_runs:
            was, now = (coverage.describe_term(side.frozen.routine_runs) for side in (last, revision))
            differing.insert(0, ("Prompt edits", was if signed.prompts else "", now if content.prompts else ""))
        tools = changed_definitions(last, revision)
        context |= {
            "last": last,
            "differences": differing,
            "changes": source_changes(moved),
            "changed_tools": tools[:MAX_TOOLS_INLINE],
            "tools_left_out": len(tools[MAX_TOOLS_INLINE:]),
        }
    return context


def signing_context(member: Member, revision: Revision, signatures: list[Signature], now: datetime) -> dict[str, Any]:
    """For `parts/sign.html`: who can still sign a revision in review, and what they must read first."""
    signed = {signature.member_id for signature in signatures}
    barred = review.barred_ids(revision)
    approvers = [approver for approver in submissions.approvers(member.team_id, barred) if approver.pk not in signed]
    late_news = bad_news.since_submission(revision)
    still_needed = revision.frozen.quorum - len(signatures)
    kept = kept_builds.builds_to_keep(revision, now) if member in approvers else []
    return {
        "accepted_before": accepted_before(member, revision),
        "builds_to_keep": len({covered.build_id for covered in kept}),
        "kept_until": max((covered.kept_until or now for covered in kept), default=None),
        "late_news": late_news,
        "seen": review.bad_news_etag(late_news),
        "pauses": validity.load_standing(revision, now).pauses,
        "may_approve": member in approvers,
        "may_sign_alone": not approvers and member.is_lead and review.may_sign_alone(member, revision),
        "barred": member.pk in barred,
        "still_needed": still_needed,
        **approvers_context(member.team_id, approvers, still_needed, now),
    }


def approvers_context(team_id: int, approvers: list[Member], needed: int, now: datetime) -> dict[str, Any]:
    """Who can approve, whether they can give the `needed` signatures, and else who has been invited to review."""
    return {
        "approvers": listed([approver.name for approver in approvers]),
        "invited": "" if approvers else listed(invitations.invited_emails(team_id, Role.REVIEWER, now)),
        "too_few": 0 < len(approvers) < needed,
    }
