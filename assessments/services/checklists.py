"""Which checklist a team's drafts use, and adopting a new version. A version never changes once adopted."""

import hashlib
from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal
from functools import cache

from django.db import transaction
from django.db.models import Max, QuerySet

from assessments.models import Adoption, ChecklistVersion, Revision, State, get_checklist
from checklists import custom
from checklists.checklist import default_text, parse
from fieldkit.errors import UserError
from ledger import chain
from teams.membership import lock_team
from teams.models import Member


@cache
def _default_version() -> ChecklistVersion:
    return _unsaved_version(default_text())


def _unsaved_version(text: str) -> ChecklistVersion:
    return ChecklistVersion(sha256=hashlib.sha256(text.encode()).hexdigest(), text=text)


def _save_version(version: ChecklistVersion) -> str:
    ChecklistVersion.objects.bulk_create([version], ignore_conflicts=True)
    return version.sha256


def current_version(team_id: int) -> ChecklistVersion:
    """The team's own latest version, or else the default."""
    adoption = Adoption.objects.filter(team=team_id).select_related("version").order_by("-pk").first()
    return adoption.version if adoption else _default_version()


def version_for_drafts(team_id: int) -> str:
    """The hash of the current version. Saves the default if need be, so that a revision can refer to it."""
    version = current_version(team_id)
    return _save_version(version) if version is _default_version() else version.sha256


def drafts_behind() -> list[QuerySet[Revision]]:
    """For each team with a checklist of its own, the drafts that have yet to move to its latest version."""
    latest = Adoption.objects.filter(pk__in=Adoption.objects.values("team").annotate(last=Max("pk")).values("last"))
    drafts = Revision.objects.filter(state=State.DRAFT)
    return [
        drafts.filter(assessment__team=adoption.team_id).exclude(checklist_version=adoption.version_id)
        for adoption in latest
    ]


def with_thresholds(team_id: int, thresholds: Mapping[str, int | Decimal]) -> str:
    """The team's checklist file with these policy numbers."""
    return custom.with_values(
        current_version(team_id).text, {("policy", name): value for name, value in thresholds.items()}
    )


@transaction.atomic
def adopt(admin: Member, text: str, seen: str, now: datetime) -> Adoption:
    """Make this file the team's checklist. `seen` is the hash of the one that the admin started from.

    Drafts move to it; submitted and signed revisions keep theirs. Raises `InvalidChecklistError` for a faulty file.
    """
    team = lock_team(admin)
    before = current_version(team.pk)
    if seen != before.sha256:
        raise UserError("Another admin has just changed the checklist. Look at it, then try again.")
    previous = parse(before.text)
    earlier = team.adoptions.values_list("version", flat=True)
    checklist = custom.validated(text, [get_checklist(sha256) for sha256 in earlier])
    name = team.name if checklist.name == parse(default_text()).name else checklist.name
    if checklist.model_dump(exclude={"name", "version"}) == previous.model_dump(exclude={"name", "version"}):
        raise UserError("That is the checklist as it already is.")
    if checklist.version < previous.version:
        raise UserError(
            f"This file is version {checklist.version}, and would undo the changes up to version {previous.version}. "
            f"Download the checklist again, or to go back on purpose write “version: {previous.version}” in this one."
        )
    version = _unsaved_version(custom.with_values(text, {("name",): name, ("version",): previous.version + 1}))
    adoption = team.adoptions.create(version_id=_save_version(version), adopted_by=admin.signed_as, at=now)
    departures = " ".join(custom.departures(checklist)) or "It decides as the default does."
    summary = f"Adopted version {previous.version + 1} of the checklist. {departures}"
    chain.append_entry(
        team.pk, admin.signed_as, "checklist.adopted", f"team:{team.pk}", summary, now, sha256=version.sha256
    )
    return adoption
