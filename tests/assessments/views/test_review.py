"""The page on which a revision is signed."""

from datetime import timedelta

from django.utils import timezone

from teams.models import Notice
from tests import building
from tests.assessments.views.pages import text
from tests.building import fresh


def test_signing_asks_for_the_password_each_time(cast, client_of):
    revision, reviewer = building.submit(cast.lead, building.build(cast.lead)), client_of(cast.reviewer)
    for password in ("", "wrong"):
        refused = reviewer.post(revision.get_absolute_url(), {"sha256": revision.sha256, "password": password})
        assert "Not signed" in text(refused)
    assert not revision.signatures.exists()
    reviewer.post(revision.get_absolute_url(), {"sha256": revision.sha256, "password": cast.password})
    assert fresh(revision.assessment).decision_state == "in_force"


def test_someone_alone_reaches_a_stamped_record(cast, client_of):
    revision, alone = building.submit(cast.outsider, building.build(cast.outsider)), client_of(cast.outsider)
    assert "Self-sign: Deploy" in text(alone.get(revision.get_absolute_url()))
    posted = {"sha256": revision.sha256, "password": cast.password, "alone": "yes"}
    assert "Not independently reviewed" in text(alone.post(revision.get_absolute_url(), posted, follow=True))


def test_the_review_lists_tools_that_pass_alike_together_each_with_its_reason(cast, client_of):
    revision = building.submit(cast.lead, building.build(cast.lead))
    shown = text(client_of(cast.reviewer).get(revision.get_absolute_url()))
    assert f"The tool runs with the least privilege: {len(building.TOOLS)} tools" in shown
    assert all(f"{result.tool} {result.reason}" in shown for result in revision.frozen.verdict.of(7) if result.tool)


def test_a_failing_run_that_gave_way_to_a_newer_one_is_shown_to_the_reviewer(cast, client_of):
    draft, earlier = building.build(cast.lead), timezone.now() - timedelta(30)
    building.attach(cast.lead, draft, "benchmark", building.benchmark_file(earlier, grid=["PFF"] * 3), name="bad.json")
    building.attach(cast.lead, draft, "benchmark", building.benchmark_file(earlier), name="good.json")
    shown = text(client_of(cast.reviewer).get(building.submit(cast.lead, draft).get_absolute_url()))
    listed = shown.partition("What speaks against it")[2].partition("What the team")[0]
    assert ("3 of 9 attempts passed" in listed, "The checks read" in listed, "good.json" in listed) == (
        True,
        True,
        False,
    )


def test_a_request_to_review_is_no_longer_new_once_the_review_has_ended(cast, django_capture_on_commit_callbacks):
    other = cast.join("Other", "reviewer")
    revision = building.submit(cast.lead, building.build(cast.lead))
    unread = Notice.objects.filter(path=revision.get_absolute_url(), read_at=None)
    assert {cast.reviewer.pk, other.pk} <= {notice.member_id for notice in unread}
    with django_capture_on_commit_callbacks(execute=True):
        building.sign(cast.reviewer, revision)
    assert not unread.all().exists()
