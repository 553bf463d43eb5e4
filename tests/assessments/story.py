"""What the tests of an assessment's life share: a fixed clock, and ways to move the world and read what happened."""

from datetime import UTC, datetime, timedelta

from assessments.services import reopening
from ledger.models import Entry
from tests.building import PATHS, as_file, fresh, pricing, verdict
from watches import polling, sources
from watches.models import Source

NOW = datetime(2026, 10, 15, 12, tzinfo=UTC)
EIGHT_OF_NINE = ("PPP", "PPP", "PPF")
DEARER = pricing(output=60)


def after(days=0, **more):
    return NOW + timedelta(days, **more)


def publish(cast, kind, body, now=NOW, vendor=None):
    """Give the team's source of that kind a new version, which nothing has acted on yet."""
    source = Source.objects.get(team=cast.team, kind=kind)
    if vendor:
        vendor.serve(PATHS[kind], body)
        assert polling.check(source.pk, now) == "changed"
    else:
        assert sources.upload_version(cast.lead, source, source.latest.filename, as_file(body), now)


def change(cast, kind, body, now=NOW, vendor=None):
    publish(cast, kind, body, now, vendor)
    reopening.sweep(now)


def stale(assessment, now=NOW):
    return {result.requirement for result in verdict(assessment, now).results if result.status == "stale"}


def gaps(assessment, now=NOW):
    return {gap.id for gap in verdict(assessment, now).gaps}


def states(assessment):
    """Each revision's state, oldest first."""
    assessment = fresh(assessment)
    copies = [revision.state if revision else "" for revision in (assessment.decision, assessment.working)]
    assert [assessment.decision_state, assessment.working_state] == copies
    return list(assessment.revisions.order_by("number").values_list("state", flat=True))


def logged(action):
    return Entry.objects.filter(action=action).count()


def told(member, words):
    return member.notices.filter(text__contains=words).count()
