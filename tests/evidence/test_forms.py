from datetime import UTC, datetime

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.template.loader import render_to_string
from django.utils import timezone

from evidence.forms import FORMS
from evidence.models import Evidence
from fieldkit.documents import BadFileError, Harness

NOW = datetime(2026, 6, 1, tzinfo=UTC)
DRILL = {"ran_at": "2026-05-01T10:00", "passed": "yes", "recovery_seconds": "42"}
RUN = {"model": "example-1", "ran_at": "2026-05-01T10:00"}


def proof(content):
    return {"proof_file": SimpleUploadedFile("proof", content)}


def saved(member, kind, data, files=None):
    form = FORMS[kind](data, files)
    assert form.is_valid(), form.errors
    return form.save(member, NOW)


def test_a_drill_is_typed_in_the_readers_zone_with_its_proof(cast):
    with timezone.override("Asia/Tokyo"):
        evidence = saved(cast.lead, "drill", DRILL, proof(b"the log"))
    assert (evidence.entered, evidence.proof.size) == (True, 7)
    assert (evidence.reading.passed, evidence.reading.ran_at) == (True, datetime(2026, 5, 1, 1, tzinfo=UTC))


def test_a_failed_drill_needs_no_recovery_time(cast):
    data = DRILL | {"passed": "no", "recovery_seconds": "", "proof_url": "https://example.com/log"}
    evidence = saved(cast.lead, "drill", data)
    assert (evidence.reading.passed, evidence.proof.url) == (False, "https://example.com/log")


@pytest.mark.parametrize(
    ("kind", "data", "files", "cause"),
    [
        ("drill", DRILL, None, "Add a file or a link"),
        ("drill", DRILL, proof(b"<testsuite><testcase><failure/></testcase></testsuite>"), "no proof"),
        ("drill", DRILL | {"proof_url": "javascript:1"}, None, "whole web address"),
        ("drill", DRILL | {"recovery_seconds": ""}, proof(b"log"), "how long"),
        ("benchmark", RUN | {"attempts": "a, 3, 3\nb"}, None, "Line 2 should be"),
        ("benchmark", RUN | {"attempts": "a, 4, 3"}, None, "4 passes in 3"),
        ("benchmark", RUN | {"attempts": "a 3/3\na 1/3"}, None, "repeats"),
        ("benchmark", RUN | {"attempts": "a 1/999999999"}, None, "attach a file"),
        ("injection", RUN | {"attempts": 3, "successes": 4, "attacks": "fixed"}, None, "cannot be more"),
    ],
)
def test_a_mistake_is_named(kind, data, files, cause):
    assert cause in FORMS[kind](data, files).errors.as_text()


def test_a_future_drill_stores_nothing(cast):
    with pytest.raises(BadFileError, match="future"):
        saved(cast.lead, "drill", DRILL | {"ran_at": "2026-07-01T10:00"}, proof(b"log"))
    assert not Evidence.objects.exists()


def test_a_typed_benchmark_claims_no_spend_and_no_harness(cast):
    lines = "refund, late, 3, 3\r\n\r\ntask 2\t2\t3\nthird: 0 of 2\nfourth;1/1;"
    reading = saved(cast.lead, "benchmark", RUN | {"attempts": lines, "spend_source": "gateway"}).reading
    assert reading.grids == ({"refund, late": "PPP", "task 2": "PPF", "third": "FF", "fourth": "P"},)
    assert (reading.runs[0].spend, reading.runs[0].spend_source, reading.runs[0].harness) == (None, None, Harness())


def test_an_injection_run_needs_no_proof(cast):
    evidence = saved(cast.lead, "injection", RUN | {"attempts": 100, "successes": 0, "attacks": "adaptive"})
    assert evidence.summary == "Injection run · example-1: 0 of 100 attacks worked"


def test_the_form_starts_with_the_model_and_ends_with_the_proof():
    form = FORMS["benchmark"](initial={"model": "example-1"})
    assert [field.name for field in form.visible_fields()] == [
        "model",
        "ran_at",
        "attempts",
        "notes",
        "proof_file",
        "proof_url",
    ]
    assert 'value="example-1"' in render_to_string("parts/form.html", {"form": form, "csrf_token": "token"})
