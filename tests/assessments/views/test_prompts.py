"""Pinning prompts in the browser: on requirement 1, and among dropped files."""

from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils import timezone

from assessments.models import Prompt
from assessments.services import revisions
from fieldkit.builds import MAX_PROMPT_BYTES, prompt_hash
from fieldkit.repository.build import BuildReader
from fieldkit.repository.config import load_config
from ledger.models import Entry
from tests import building
from tests.assessments.views.pages import drop, press, requirement, words
from tests.building import PROMPTS, working_content

WITH_KEY = b"Call with sk-ant-api03-" + b"aB3dE6gH9jK2mN5pQ8sT1vW4yZ7" * 3


def pin(client, assessment, files, **fields):
    uploads = [SimpleUploadedFile(name, content) for name, content in files]
    return client.post(reverse("prompts-pin", args=[assessment.pk]), {"files": uploads, **fields}, follow=True)


def pinned(assessment):
    return list(working_content(assessment).prompts)


@pytest.mark.parametrize("folder", ["prompts", " ./prompts/ ", "/prompts", ".\\prompts\\"])
def test_a_file_gets_the_path_and_hash_that_the_kit_gives_it(lead, draft, tmp_path, folder):
    name, content = "cafe\u0301.md", "\ufeffYou serve coffee.\r\n".encode()
    (tmp_path / "prompts").mkdir()
    (tmp_path / "prompts" / name).write_bytes(content)
    toml = tmp_path / "readygate.toml"
    toml.write_text('system = "s"\n[[models]]\nid = "m"\nprompts = ["prompts/*.md"]\ntools = []\n')
    config = load_config(toml)
    pin(lead, draft, [(name, content)], folder=folder)
    assert working_content(draft).prompts == BuildReader(config).prompt_hashes(config.models["m"])


@pytest.mark.parametrize(
    ("name", "content", "why"),
    [
        ("bad.md", b"caf\xe9", "bad.md is not UTF-8 at byte 3"),
        ("bad.md", b"a\0b", "it holds a NUL"),
        ("bad.md", b"a" * (MAX_PROMPT_BYTES + 1), "bad.md is over 2 MB"),
        ("bad.md", WITH_KEY, "bad.md was held back"),
        ("good.md", b"Another", "Two files are named good.md"),
    ],
    ids=["latin-1", "nul", "large", "key", "same name"],
)
def test_a_refused_file_is_named_and_the_others_are_pinned(lead, draft, name, content, why):
    assert why in words(pin(lead, draft, [("good.md", b"Good"), (name, content)]))
    assert (pinned(draft), Prompt.objects.get().text) == (["good.md"], "Good")


def test_saying_that_it_is_no_secret_pins_it_and_goes_in_the_ledger(lead, draft):
    pin(lead, draft, [("a.md", WITH_KEY)], no_secret="on")
    assert (pinned(draft), Entry.objects.filter(action="evidence.no_secret").count()) == (["a.md"], 1)


def test_a_revision_in_review_takes_and_stores_no_prompt(cast, lead):
    assessment = building.submit(cast.lead, building.build(cast.lead)).assessment
    pin(lead, assessment, [("a.md", b"Late")])
    assert (pinned(assessment), Prompt.objects.count()) == ([], 0)


def test_a_pinned_prompt_can_be_read_as_text(lead, draft):
    pin(lead, draft, [("a&b.md", b"<script>1</script>")])
    url = reverse("revision-prompts", args=[draft.pk, 1], query={"path": "a&b.md"})
    assert url in requirement(lead, draft, 1).text
    assert words(lead.get(url), "pre") == "<script>1</script>"


def test_unpinning_the_last_prompt_offers_the_reason_instead(cast, lead, draft):
    building.pin_prompts(cast.lead, draft, PROMPTS | {"b.md": "B", "c.md": "C"})
    page = press(lead, requirement(lead, draft, 1), "#prompts form", path="b.md")
    assert pinned(draft) == ["c.md", "prompts/worker.md"]
    assert "say why they cannot be pinned" in words(press(lead, page, "#prompts form", all=""), "#prompts")
    assert "Unpinned the prompts. Removed: c.md and prompts/worker.md." in words(
        lead.get(reverse("history", args=[draft.pk]))
    )


def test_only_likely_prompts_are_proposed_among_dropped_files(lead, draft):
    bodies = {"worker.md": "# Role\nYou help.", "system_prompt.txt": "Be brief.", "grants.txt": "Reviewed in May."}
    press(lead, drop(lead, draft, bodies), "#dropped", folder="prompts")
    assert pinned(draft) == ["prompts/system_prompt.txt", "prompts/worker.md"]


def test_a_file_that_is_other_evidence_cannot_be_placed_as_a_prompt(lead, draft):
    page = drop(lead, draft, {"prompt-tests.xml": building.junit("test_a")})
    press(lead, page, "#dropped", **{f"to-{page.context['dropped'][0].id}": "the-prompts"})
    assert pinned(draft) == []


def drop_runs_then_prompt(client, assessment):
    ran_at = timezone.now() - timedelta(hours=1)
    runs = {"b.json": building.benchmark_file(ran_at), "i.json": building.injection_file(ran_at)}
    press(client, drop(client, assessment, runs | {"worker.md": "You help."}), "#dropped", folder="prompts")


def test_runs_that_are_dropped_with_a_first_drafts_prompts_are_not_stale(cast, lead):
    draft = building.build(cast.lead, benchmark=None, injection=None)
    drop_runs_then_prompt(lead, draft)
    assert (pinned(draft), [gap.reason for gap in building.verdict(draft).gaps]) == (["prompts/worker.md"], [])


def test_runs_that_are_dropped_with_an_edited_prompt_are_not_taken_for_the_signed_builds(cast, lead):
    assessment = building.decide(cast, now=timezone.now() - timedelta(1), prompts=PROMPTS).assessment
    revisions.start_revision(cast.lead, assessment.pk, timezone.now())
    drop_runs_then_prompt(lead, assessment)
    assert assessment.system.results.latest("pk").build.prompts == {"prompts/worker.md": prompt_hash("You help.")}
