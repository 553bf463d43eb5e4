"""Finding and checking readygate.toml."""

import pytest

from fieldkit.repository.config import find_config
from tests.fieldkit.repository.agent import refusal

START = 'system = "agent"\n[[models]]\nid = "m"\n'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (START, "model 1: Give tools, tools_command or mcp. If it has no tools, write tools = []"),
        (START + "tools = []\nprompt = []", "model 1: “prompt” is not a key here. The keys are id, prompts,"),
        ("stage = 1\n" + START + "tools = []", "“stage” is not a key here"),
        (START + 'tools = "tools.json"', "tools should be a list"),
        (START + 'tools_command = ""', "tools_command should be text in quotes, and not empty"),
        (START + 'tools = []\n[[models]]\nid = "m"\ntools = []', "m is listed twice"),
        (START + "tools = ['lists\\tools.json']", "with forward slashes"),
        (START + 'tools = ["/srv/tools.json"]', "should be relative to this file"),
        (START + "tools = [", "Invalid value (at end of document)"),
        ('system = "agent"\n[models]\nid = "m"', "It needs a [[models]] table"),
        ('[[models]]\nid = "m"\ntools = []', "system is missing"),
        (START.encode("utf-16"), "is not UTF-8"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(agent, text, cause):
    agent.write("readygate.toml", text)
    assert cause in refusal(lambda: agent.config)


def test_a_file_saved_on_windows_is_read(agent):
    agent.write("readygate.toml", (START + "tools = []").replace("\n", "\r\n").encode("utf-8-sig"))
    assert (agent.config.system, list(agent.config.models)) == ("agent", ["m"])


def test_the_file_is_found_in_a_parent_within_the_repository(agent):
    agent.configure().write(".git", "gitdir: elsewhere")
    assert find_config(agent.write("src/app/main.py", "").parent).folder == agent.folder


def test_a_file_above_the_repository_is_not_found(agent):
    assert find_config(agent.configure().write("clone/.git/HEAD", "").parents[1]) is None


def test_outside_a_repository_only_the_folder_itself_is_searched(agent):
    assert find_config(agent.configure().write("src/main.py", "").parent) is None
