from datetime import timedelta

import pytest
from django.utils import timezone

from boundary.queries import prepared
from teams.models import Member, Notice


def members(team_id, ids, name, *, leads=False):
    found = Member.objects.filter(team=team_id, pk__in=ids).exclude(user__name=name).select_related("user")
    return (found.filter(is_lead=True) if leads else found).order_by("pk")


def test_it_gives_what_the_orm_gives_for_each_set_of_arguments_and_sees_each_write(cast):
    quick, ids = prepared(members), tuple(Member.objects.values_list("pk", flat=True))
    for arguments in [(cast.team.pk, ids, "Admin"), (cast.outsider.team_id, ids, "'; --"), (cast.team.pk, ids[:2], "")]:
        for leads in (False, True):
            assert quick(*arguments, leads=leads) == list(members(*arguments, leads=leads))
    assert quick(2**63, ids, "") == quick(cast.team.pk, (), "") == []
    Member.objects.update(is_lead=True)
    assert [one.user.name for one in quick(cast.team.pk, ids, "Lead", leads=True)] == ["Admin", "Reviewer", "Auditor"]


def test_times_are_compared_to_the_microsecond(cast):
    now = timezone.now()
    Notice.objects.create(member=cast.lead, created_at=now)
    before = prepared(lambda moment: Notice.objects.filter(created_at__lt=moment).values_list("created_at", flat=True))
    assert (before(now), before(now + timedelta(microseconds=1))) == ([], [now])


def test_an_argument_that_is_not_passed_on_as_it_is_cannot_be_prepared(cast):
    with pytest.raises(AssertionError, match="as it is"):
        prepared(lambda name: Member.objects.filter(user__name__contains=name))("Lead")
