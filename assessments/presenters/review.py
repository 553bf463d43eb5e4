"""What will be, or was, signed. The lead who submits and the reviewer who signs see the same."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from assessments.models import Assessment, Revision, Signature
from assessments.presenters.pins import pin_rows
from assessments.presenters.revision import RevisionPresenter
from assessments.presenters.sources import source_changes
from assessments.services import bad_news, review, submissions, validity
from assessments.services.differences import differences
from checklists.concessions import concessions
from checklists.custom import departures
from checklists.findings import CheckResult
from checklists.progress import highlights, progress
from fieldkit.wording import listed
from teams import invitations
from teams.models import Member, Role


def _group_alike(results: Iterable[CheckResult]) -> list[list[CheckResult]]:
    """Group the tools that pass a check on the same basis and evidence. Any other result is a group of one."""
    groups: dict[object, list[CheckResult]] = {}
    for result in results:
        if result.applies:
            alike = result.tool and result.status == "pass"
            groups.setdefault((result.title, result.basis, result.evidence) if alike else result.id, []).append(result)
    return list(groups.values())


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
        context |= {"last": last, "differences": differing, "changes": source_changes(moved)}
    return context


def signing_context(member: Member, revision: Revision, signatures: list[Signature], now: datetime) -> dict[str, Any]:
    """For `parts/sign.html`: who can still sign a revision in review, and what they must read first."""
    signed = {signature.member_id for signature in signatures}
    barred = review.barred_ids(revision)
    approvers = [approver for approver in submissions.approvers(member.team_id, barred) if approver.pk not in signed]
    late_news = bad_news.since_submission(revision)
    still_needed = revision.frozen.quorum - len(signatures)
    return {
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
