"""`readygate init`."""

import pytest

from tests.fieldkit.repository.agent import tool

pytestmark = pytest.mark.slow


def test_init_finds_prompts_tool_files_and_mcp_servers(agent):
    wanted = ["app/prompts/worker/a.md", "app/prompts/b.md", "system_prompt.txt"]
    unwanted = ["README.md", "app/prompts/load.py", "node_modules/x/prompts/a.md", ".venv/prompt.md", "out/prompt.md"]
    for name in wanted + unwanted:
        agent.write(name, "Be kind.")
    agent.write(".gitignore", "out/\n")
    agent.write("app/tools.json", [tool("search")])
    agent.write("tool-versions.json", {"node": "20"})
    agent.write(".mcp.json", {"mcpServers": {}})
    assert agent.run("init", "--model", "m").returncode == 0
    model = agent.config.models["m"]
    assert (agent.config.system, model.tools, model.mcp) == ("support-agent", ("app/tools.json",), ".mcp.json")
    assert list(agent.prompts()) == sorted(wanted)


def test_init_starts_no_server(agent):
    agent.write(".mcp.json", {"mcpServers": {"shop": {"command": "touch", "args": ["started"]}}})
    agent.run("init")
    assert {path.name for path in agent.folder.iterdir()} == {".mcp.json", "readygate.toml"}


def test_init_never_overwrites(agent):
    path = agent.write("readygate.toml", "# Mine")
    assert (agent.run("init").stdout, path.read_text()) == (
        "readygate.toml is already here, and is left as it is.\n",
        "# Mine",
    )


def test_init_does_not_say_that_there_are_no_tools_because_it_found_none(agent):
    agent.run("init", "--model", "m")
    assert "If it has no tools, write tools = []" in agent.error("tools")


def test_the_placeholder_for_the_model_is_never_pushed(agent):
    agent.write("tools.json", [tool("search")])
    agent.run("init")
    assert agent.error("push") == "readygate.toml: Put the model's id in place of your-model-id."
