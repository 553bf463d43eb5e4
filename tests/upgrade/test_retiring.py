"""Retirement dates that the released commit stored without reading. `generate_retiring.py` says what each system is."""

import json
import tarfile
from pathlib import Path

import pytest

from tests.stack import ON_STACK
from tests.upgrade.clock import readygate

pytestmark = [pytest.mark.slow, pytest.mark.skipif(ON_STACK, reason="a data folder holds a SQLite database")]


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("retiring")
    with tarfile.open(Path(__file__).with_name("released") / "retiring.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    readygate("migrate", data=folder / "data")
    script = f"from tests.upgrade import visiting; visiting.as_retiring({str(folder)!r})"
    readygate("manage", "shell", "-c", script, data=folder / "data")
    return json.loads((folder / "notes.json").read_text())


@pytest.mark.parametrize("when", ["on opening", "after the worker"])
def test_the_gate_shuts_only_for_models_that_have_already_retired(notes, when):
    assert notes[f"allowed {when}"] == ["price-feed", "soon"]


def test_a_stored_date_shuts_the_gate_on_that_day(notes):
    assert notes["allowed on the day, with no worker"] == ["price-feed"]


def test_only_decisions_that_ship_a_retired_model_reopen(notes):
    reopened = {system for system, (decision, _) in notes["states"].items() if decision == "reopened"}
    assert reopened == {"past", "called-retired"}


def test_a_review_goes_back_to_draft_only_if_it_would_outlast_its_model(notes):
    assert [system for system, (_, working) in notes["states"].items() if working == "in_review"] == [
        "price-feed-review"
    ]


def test_drafts_on_a_retired_model_can_only_wait(notes):
    ceilings = [notes["drafts"][f"{name}-draft"] for name in ("soon", "past", "called-retired", "price-feed")]
    assert ceilings == ["deploy", "wait", "wait", "deploy"]


def test_owners_are_told_of_a_stored_date(notes):
    assert "retires on 17 Dec 2026. No decision on it holds after 16 Dec 2026." in notes["inbox"]


def test_the_api_gives_the_shorter_validity(notes):
    assert notes["records"]["soon"]["valid_until"] == "2026-12-16"


def test_signed_revisions_seals_and_records_do_not_change(notes):
    def files(records):
        return {system: [one[file] for file in ("revision", "bundle", "record")] for system, one in records.items()}

    assert files(notes["records"]) == files(notes["released records"])
