"""Answers that come from a drill, or from the team's other assessments."""

from django.db import connection
from django.test.utils import CaptureQueriesContext

from assessments.services import answers, pins, reopening, revocations
from checklists.content import Claim
from tests import building
from tests.assessments.pushing import push_one
from tests.assessments.story import DEARER, NOW, after, change, publish, stale
from tests.building import drill_file, fresh, working_content
from tests.vendor import ALIAS, MODEL, models
from watches.models import Source

SMALL = "example-small-2026-05-01"


def with_a_claim(lead, assessment):
    claim = Claim(kind="score", text="It scores 80%.", measured_by="vendor", measured_on="Its own set", by=lead.pk)
    answers.add_claim(lead, assessment.pk, claim, NOW)
    return assessment


def second(lead, now=NOW, **options):
    return building.start(lead, now, system="Second", **options)


def test_a_second_system_starts_with_the_pins_retention_and_claims_of_its_model(cast):
    first = working_content(with_a_claim(cast.lead, building.build(cast.lead, NOW)))
    content = working_content(second(cast.lead))
    assert (content.pins, content.claims) == (first.pins, first.claims)
    assert content.answers == {"retention": first.answers["retention"]}


def test_pins_that_were_taken_over_are_watched(cast):
    building.decide(cast, now=NOW)
    draft = second(cast.lead)
    change(cast, "pricing", DEARER)
    assert stale(draft) == {1}
    assert working_content(draft).pins["pricing"].number == 2


def test_whoever_supplied_what_was_taken_over_cannot_approve(cast):
    author = cast.join("Author", "lead", "reviewer")
    building.build(author, NOW)
    assert working_content(second(cast.lead)).suppliers == {author.pk}


def test_nothing_is_taken_from_another_model_or_another_team(cast):
    building.build(cast.lead, NOW, model=SMALL)
    building.build(cast.outsider, NOW)
    content = working_content(second(cast.lead))
    assert (content.pins, content.answers) == ({}, {})


def test_a_changed_source_is_pinned_as_it_now_is_without_what_was_said_before(cast):
    assessment = with_a_claim(cast.lead, building.build(cast.lead, NOW))
    building.sign(cast.reviewer, building.submit(cast.lead, assessment, now=NOW), NOW)
    publish(cast, "pricing", DEARER)
    content = working_content(second(cast.lead))
    assert (content.pins["pricing"].number, content.answers, content.claims) == (2, {}, [])


def test_what_is_stale_in_the_other_assessment_is_not_taken(cast):
    building.decide(cast, now=NOW)
    change(cast, "pricing", DEARER)
    assert working_content(second(cast.lead)).answers == {}


def test_a_retired_source_is_not_pinned(cast):
    decision = building.decide(cast, now=NOW)
    revocations.revoke(cast.lead, decision.assessment_id, decision.sha256, "No longer used.", NOW)
    pins.retire_source(cast.lead, Source.objects.get(kind="pricing"), NOW)
    assert working_content(second(cast.lead)).pins.keys() == {"snapshot", "system-card"}


def test_starting_takes_as_many_queries_however_many_assess_the_model(cast):
    building.build(cast.lead, NOW)
    counts = []
    for number in range(8):
        with CaptureQueriesContext(connection) as queries:
            building.start(cast.lead, NOW, system=f"System {number}")
        counts.append(len(queries))
    assert len(set(counts)) == 1


def test_a_lowered_pass_rate_goes_when_the_alias_moves(cast, vendor):
    draft = building.build(cast.lead, NOW, model=ALIAS, vendor=vendor)
    building.answer(cast.lead, draft, "lower_pass_percent", "85", NOW)
    change(cast, "pricing", DEARER, vendor=vendor)
    assert working_content(draft).answer("lower_pass_percent") == "85"
    change(cast, "snapshot", models(SMALL), vendor=vendor)
    assert working_content(draft).answer("lower_pass_percent") == ""


def drill(cast, assessment, hours=-2, **fields):
    building.attach(cast.lead, assessment, "drill", drill_file(after(hours=hours)) | fields, NOW)
    content = working_content(assessment)
    return content.answer("fallback"), content.answer("target_seconds")


def test_a_drill_gives_the_fallback_and_the_target(cast):
    draft = building.start(cast.lead, NOW)
    assert drill(cast, draft, fallback=SMALL, target_seconds=60.0) == (SMALL, "60")
    assert building.verdict(draft, NOW).result("drill").status == "pass"
    assert working_content(draft).answers["fallback"].by == cast.lead.pk


def test_a_later_drill_does_not_move_the_target(cast):
    draft = building.start(cast.lead, NOW)
    drill(cast, draft, fallback="off", target_seconds=60)
    assert drill(cast, draft, -1, fallback="off", target_seconds=600, recovery_seconds=500) == ("off", "60")
    assert building.verdict(draft, NOW).result("drill").status == "fail"


def test_a_drill_of_another_fallback_gives_no_target(cast):
    draft = building.start(cast.lead, NOW)
    building.answer(cast.lead, draft, "fallback", "off", NOW)
    assert drill(cast, draft, fallback=SMALL, target_seconds=60) == ("off", "")


def test_a_drill_answers_nothing_for_the_systems_other_model(cast):
    incumbent, challenger = building.start(cast.lead, NOW), building.start(cast.lead, NOW, model=SMALL)
    drill(cast, challenger, fallback=MODEL, target_seconds=60)
    reopening.sweep(NOW)
    assert fresh(incumbent).working.content.answers == {}


def test_a_first_push_takes_the_teams_pins_and_the_drills_answers(cast):
    building.build(cast.lead, NOW, system="Earlier")
    push_one(cast, building.PROMPTS, [drill_file(NOW) | {"fallback": SMALL, "target_seconds": 60}])
    content = working_content(cast.team.assessments.latest("pk"))
    assert (len(content.pins), content.answer("fallback"), content.answer("target_seconds")) == (3, SMALL, "60")
