"""A system's slug."""

import tomllib

import pytest
from click.testing import CliRunner
from django.utils import text
from hypothesis import given
from hypothesis import strategies as st

from fieldkit.commands import init
from fieldkit.slugs import slugify

NAMES = st.text() | st.text("aİẞΣ é-_.नहि\u093c\u094d\u0301\u200d\ufe0f❤ℌ㎒")


@pytest.mark.parametrize(
    ("name", "slug"),
    [
        ("हिंदी सहायक", "हिंदी-सहायक"),
        ("ผู้ช่วย", "ผู้ช่วย"),
        ("Support agent (EU) v2.1", "support-agent-eu-v21"),
        ("Café ❤\ufe0f bot", "café-bot"),
        ("İade", "iade"),
    ],
)
def test_a_slug_keeps_its_names_words(name, slug):
    assert slugify(name) == slug


@given(NAMES)
def test_a_slug_is_its_own_slug(name):
    assert slugify(slugify(name)) == slugify(name)


@given(NAMES)
def test_a_slug_that_an_earlier_release_stored_is_still_a_slug(name):
    stored = text.slugify(text.slugify(name, allow_unicode=True), allow_unicode=True)
    assert slugify(stored) == stored


@pytest.mark.parametrize(("folder", "slug"), [("हिंदी सहायक", "हिंदी-सहायक"), ("My_agent.v2", "my-agent-v2")])
def test_init_names_the_system_after_its_folder(tmp_path, monkeypatch, folder, slug):
    (tmp_path / folder).mkdir()
    monkeypatch.chdir(tmp_path / folder)
    CliRunner().invoke(init.command, catch_exceptions=False)
    assert tomllib.loads((tmp_path / folder / "readygate.toml").read_text())["system"] == slug
