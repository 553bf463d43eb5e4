"""Changing a team's checklist as its admin would."""

from django.utils import timezone

from assessments.services import checklists, reopening
from checklists.checklist import Policy, parse


def current(cast):
    return parse(checklists.current_version(cast.team.pk).text)


def adopt(cast, text):
    checklists.adopt(cast.admin, text, checklists.current_version(cast.team.pk).sha256, timezone.now())
    reopening.sweep(timezone.now())


def set_thresholds(cast, now=None, **thresholds):
    policy, now = Policy(**dict(current(cast).policy) | thresholds), now or timezone.now()
    checklists.change_thresholds(cast.admin, policy, checklists.current_version(cast.team.pk).sha256, now)
    reopening.sweep(now)
