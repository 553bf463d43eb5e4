import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from readygate.commands.diff import command
from tests.vendor import FINDING, MODEL, pricing, system_card


@pytest.fixture
def diff(tmp_path):
    def run(before, after, *options):
        (tmp_path / "before").write_text(before)
        (tmp_path / "after").write_text(after)
        return CliRunner().invoke(command, [str(tmp_path / "before"), str(tmp_path / "after"), *options])

    return run


@pytest.mark.parametrize(
    ("after", "verdict", "code"),
    [(system_card(menu="Sale"), "same", 0), (system_card(FINDING + " No."), "changed", 1), ("", "unreadable", 2)],
    ids=["noise", "edit", "empty"],
)
def test_the_verdict_is_the_exit_code(diff, after, verdict, code):
    result = diff(system_card(), after, "--json")
    assert (json.loads(result.output)["verdict"], result.exit_code) == (verdict, code)


def test_a_price_change_is_shown_word_by_word(diff):
    assert "[-50-] {+60+}" in diff(json.dumps(pricing()), json.dumps(pricing(60)), "--model", MODEL).output


def test_an_unreadable_first_file_is_named(diff):
    assert diff("", system_card()).output == "unreadable: BEFORE: The document is empty.\n"


@pytest.mark.slow
def test_it_starts_without_django():
    probe = "import sys, readygate.commands.diff; sys.exit('django' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", probe]).returncode == 0
