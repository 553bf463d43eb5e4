"""Which checklist a team's drafts use, and adopting a new version. A version never changes once adopted."""

import hashlib
from datetime import datetime
from functools import cache

from django.db import transaction
from django.db.models import CharField, Max, OuterRef, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce

from assessments.models import Adoption, Assessment, ChecklistVersion, Revision, State, get_checklist
from checklists import custom, upgrade, writing
from checklists.checklist import LATEST_BUILT_IN, Checklist, Policy, default, default_text, parse
from fieldkit.errors import UserError
from ledger import chain
from teams.membership import lock_team
from teams.models import Member, Team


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


def drafts_behind() -> QuerySet[Revision]:
    """The drafts that have yet to move to their team's current version."""
    adopted = Adoption.objects.filter(team=OuterRef("team")).order_by("-pk").values("version")[:1]
    current = Coalesce(Subquery(adopted), Value(_default_version().sha256), output_field=CharField())
    drafts = Assessment.objects.filter(working_state=State.DRAFT).values("working")  # far fewer rows than revisions
    return Revision.objects.filter(pk__in=drafts).exclude(checklist_version=current)


def upgrade_adopted(now: datetime) -> None:
    """For each team whose own checklist is based on an earlier built-in version, adopt it with the new parts."""
    latest = Adoption.objects.filter(pk__in=Adoption.objects.values("team").annotate(last=Max("pk")).values("last"))
    # The text search spares each sweep from parsing the files that are plainly up to date.
    for team_id in latest.exclude(version__text__contains=f"\nbuilt_in: {LATEST_BUILT_IN}").values_list(
        "team", flat=True
    ):
        with transaction.atomic():
            team = Team.objects.select_for_update(no_key=True).get(pk=team_id)
            text = current_version(team_id).text
            if upgrade.is_outdated(parse(text)):
                why = f"It takes in version {LATEST_BUILT_IN} of the built-in checklist."
                _adopt(team, chain.SYSTEM, upgrade.upgraded(parse(text)), text, why, now)


def policy_seen(team_id: int, seen: str) -> Policy:
    """The thresholds of the version with this hash: one that the team adopted, or else the default."""
    is_adopted = Adoption.objects.filter(team=team_id, version=seen).exists()
    return (get_checklist(seen) if is_adopted else default()).policy


@transaction.atomic
def change_thresholds(admin: Member, policy: Policy, seen: str, now: datetime) -> Adoption:
    """Adopt the team's checklist with these thresholds. `seen` is the hash of the one that the admin started from."""
    team = lock_team(admin)
    text = _seen_version(team, seen).text
    checklist = Checklist(**parse(text).model_dump(exclude={"policy"}), policy=policy)
    return _adopt_changed(team, admin, checklist, text, now)


@transaction.atomic
def adopt(admin: Member, text: str, seen: str, now: datetime) -> Adoption:
    """Make this file the team's checklist. `seen` is the hash of the one that the admin started from.

    A file that is based on an earlier built-in version gets the new built-in parts.
    Drafts move to it; submitted and signed revisions keep theirs. Raises `InvalidChecklistError` for a faulty file.
    """
    team = lock_team(admin)
    previous = parse(_seen_version(team, seen).text)
    earlier = list(team.adoptions.order_by("pk"))
    checklist = custom.validated(text, [get_checklist(adoption.version_id) for adoption in earlier])
    # A version that only took in new built-in parts holds nothing that an older file could undo.
    by_admins = [adoption for adoption in earlier if adoption.adopted_by != chain.SYSTEM]
    is_older = by_admins and checklist.version < get_checklist(by_admins[-1].version_id).version
    if is_older and not upgrade.upgraded(checklist).has_same_parts(previous):
        raise UserError(
            f"This file is version {checklist.version}, and would undo the changes up to version {previous.version}. "
            f"Download the checklist again, or to go back on purpose write “version: {previous.version}” in this one."
        )
    return _adopt_changed(team, admin, checklist, text, now)


def _seen_version(team: Team, seen: str) -> ChecklistVersion:
    version = current_version(team.pk)
    if seen != version.sha256:
        raise UserError("Another admin has just changed the checklist. Look at it, then try again.")
    return version


def _adopt_changed(team: Team, admin: Member, checklist: Checklist, layout: str, now: datetime) -> Adoption:
    checklist = upgrade.upgraded(checklist)
    if checklist.has_same_parts(parse(current_version(team.pk).text)):
        raise UserError("That is the checklist as it already is.")
    departures = " ".join(custom.departures(checklist)) or "It decides as the default does."
    return _adopt(team, admin.signed_as, checklist, layout, departures, now)


def _adopt(team: Team, actor: str, checklist: Checklist, layout: str, remark: str, now: datetime) -> Adoption:
    """Store it as the next version, laid out like the file `layout`, and log that. The team must be locked."""
    name = team.name if checklist.name == default().name else checklist.name
    number = parse(current_version(team.pk).text).version + 1
    version = _unsaved_version(
        writing.as_edit_of(layout, checklist.model_copy(update={"name": name, "version": number}))
    )
    parse(version.text)  # never store a file that cannot be read
    adoption = team.adoptions.create(version_id=_save_version(version), adopted_by=actor, at=now)
    summary = f"Adopted version {number} of the checklist. {remark}"
    chain.append_entry(team.pk, actor, "checklist.adopted", f"team:{team.pk}", summary, now, sha256=version.sha256)
    return adoption
