"""The `tools_command` recipes, against the real libraries in an environment of their own."""

import json
import os
import shutil
import subprocess
import venv

import pytest

from tests.fieldkit.installing import CHECKOUT, UV
from tests.fieldkit.repository.agent import Agent

pytestmark = pytest.mark.slow

RECIPES = CHECKOUT / "examples/recipes"
NO_NETWORK = """
import os, sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and os._exit(99))
"""


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    """The folder of a Python that has the libraries, and that exits if it tries to use the network."""
    home = tmp_path_factory.mktemp("libraries")
    venv.create(home, symlinks=True)
    subprocess.run([UV, "pip", "install", "--quiet", "--python", home, "-r", RECIPES / "requirements.txt"], check=True)
    [packages] = home.glob("lib/*/site-packages")
    (packages / "no_network.py").write_text(NO_NETWORK)
    (packages / "no_network.pth").write_text("import no_network")
    return home / "bin"


@pytest.mark.parametrize(
    ("recipe", "others"),
    [("openai-agents", {"web_search", "transfer_to_billing"}), ("pydantic-ai", {"web_search"}), ("langgraph", set())],
)
def test_a_recipe_lists_every_tool_with_its_description_and_bounds(libraries, tmp_path, recipe, others):
    agent = Agent(shutil.copytree(RECIPES / recipe, tmp_path / "agent"))
    agent.env["PATH"] = f"{libraries}{os.pathsep}{os.environ['PATH']}"
    done = agent.run("tools")
    assert done.returncode == 0, done.stderr
    tools = {tool["name"]: tool for tool in json.loads(done.stdout)["tools"]}
    refund = tools.pop("issue_refund")
    assert refund["description"] == "Refund the customer's order."
    assert (refund["input_schema"]["properties"]["cents"]["maximum"], set(tools)) == (5000, others)
