"""Sixteen people write to a real server at once."""

import hashlib
from collections import Counter
from functools import partial

import pytest

from assessments.models import Assessment
from assessments.services.conflicts import etag
from evidence.models import Evidence, PendingUpload
from evidence.pending_uploads import LARGE_BYTES
from ledger.models import Entry
from teams.models import Role
from tests.building import fresh, junit, start
from tests.resilience.installation import installed
from tests.resilience.racing import together
from tests.running import eventually

pytestmark = pytest.mark.slow

WRITERS = 16
SAVES = 8


@pytest.fixture(scope="module")
def site(tmp_path_factory, django_db_blocker):
    with installed(*map(tmp_path_factory.mktemp, ("data", "scratch")), django_db_blocker) as site:
        site.writers = [site.person(f"Writer {n}", Role.LEAD) for n in range(WRITERS)]
        yield site


@pytest.fixture(autouse=True)
def sound_afterwards(site):
    yield
    site.assert_sound()
    assert "Traceback" not in site.output


def all_write(site, write):
    return together(*(partial(write, n, writer) for n, writer in enumerate(site.writers)))


def save(n, writer, assessment, question, value, seen):
    """Half of the writers use the page, and half the API."""
    if n % 2:
        return writer.script(f"/assessments/{assessment}/answers/{question}/", data={"value": value, "seen": seen})
    return writer.api("PUT", f"assessments/{assessment}/answers/{question}", json={"value": value, "seen": seen})


def saves_logged(assessment):
    return Entry.objects.filter(subject=assessment.subject, action="answer.saved").count()


def test_different_answers_of_one_draft_are_all_kept(site):
    draft = start(site.lead.member, system="Shared draft")
    asked = fresh(draft).working.checklist.questions.values()
    values = dict.fromkeys(("line", "text", "count", "money"), ("1", "2")) | {"yes_no": ("yes", "no")}
    questions = [question for question in asked if question.type in values][:WRITERS]

    def write(n, writer):
        last = ""
        for turn in range(SAVES):
            value = values[questions[n].type][turn % 2]
            # It names its own last save, so a lost one would be a conflict.
            assert save(n, writer, draft.pk, questions[n].id, value, etag(last)).status_code == 200
            last = value
        return questions[n].id, last

    expected = dict(all_write(site, write))
    assert {name: answer.value for name, answer in fresh(draft).working.content.answers.items()} == expected
    assert saves_logged(draft) == WRITERS * SAVES


def test_a_save_of_the_same_answer_replaces_only_what_its_writer_saw(site):
    draft = start(site.lead.member, system="One answer", model="a-model-with-no-earlier-answers")

    def write(n, writer):
        """Add a word to the answer, reading it again after each conflict."""
        while True:
            seen = fresh(draft).working.content.answer("retention")
            status = save(n, writer, draft.pk, "retention", f"{seen} writer-{n}", etag(seen)).status_code
            if status != 409:
                return status

    assert all_write(site, write) == [200] * WRITERS
    words = fresh(draft).working.content.answer("retention").split()
    assert Counter(words) == Counter(f"writer-{n}" for n in range(WRITERS))
    assert saves_logged(draft) == WRITERS


def test_different_assessments_are_started_and_answered(site):
    def write(n, writer):
        started = writer.api("POST", "assessments", json={"system": f"Agent {n % 4}", "model": f"example-{n}"})
        assert started.status_code == 201, started.text
        pk = started.json()["id"]
        last = Assessment.objects.get(pk=pk).working.content.answer("fallback")  # it may be carried over
        for turn in range(SAVES):
            assert save(n, writer, pk, "fallback", f"{n}.{turn}", etag(last)).status_code == 200
            last = f"{n}.{turn}"
        return pk, last

    for pk, last in all_write(site, write):
        assessment = Assessment.objects.get(pk=pk)
        assert (assessment.working.content.answer("fallback"), saves_logged(assessment)) == (last, SAVES)


def test_uploads_to_one_question_are_each_attached_once(site):
    draft = start(site.lead.member, system="Uploads")

    def write(n, writer):
        own = junit(f"test_{n}").encode() + b"\n" * (LARGE_BYTES if n < 4 else 0)
        for body in (own, junit("test_that_everyone_sends").encode()):
            file = (f"{n}.xml", body)
            if n % 2:
                sent = writer.script(f"/assessments/{draft.pk}/evidence/closed_set/", files={"files": file})
            else:
                sent = writer.api("POST", f"assessments/{draft.pk}/evidence/closed_set", files={"file": file})
            assert sent.is_success, sent.text
        return [hashlib.sha256(content).hexdigest() for content in (own, body)]

    sent = {sha256 for hashes in all_write(site, write) for sha256 in hashes}
    eventually(lambda: not PendingUpload.objects.exists(), "the large files to be attached")
    assert Counter(attachment.sha256 for attachment in fresh(draft).working.content.attachments) == Counter(sent)
    assert Evidence.objects.count() == Entry.objects.filter(action="evidence.added").count() == 2 * WRITERS
    eventually(lambda: not site.leftovers(), "half-written files to go")
