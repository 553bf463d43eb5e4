"""Reading .mcp.json."""

import pytest

from fieldkit.repository.mcp_config import read_servers
from tests.fieldkit.repository.agent import refusal


@pytest.fixture
def read(agent, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "made-up-shop-key")
    monkeypatch.setenv("EMPTY", "")
    monkeypatch.delenv("UNSET", raising=False)

    def read(entry):
        agent.write(".mcp.json", {"mcpServers": {"shop": entry}})
        return read_servers(agent.folder, ".mcp.json")[0]

    return read


def test_variables_are_expanded_in_a_command_its_arguments_and_its_environment(read):
    server = read({"command": "${UNSET:-node}", "args": ["${EMPTY:-a}${EMPTY}", "$HOME"], "env": {"K": "${SHOP_KEY}"}})
    assert (server.command, server.env) == (("node", "a", "$HOME"), {"K": "made-up-shop-key"})


def test_variables_are_expanded_in_an_address_and_its_headers(read):
    server = read({"url": "${UNSET:-https://shop.example}/mcp", "headers": {"X-Key": "${SHOP_KEY:-none}"}})
    assert (server.url, server.headers) == ("https://shop.example/mcp", {"X-Key": "made-up-shop-key"})


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"command": "node", "env": {"K": "${UNSET}"}}, "The variable UNSET is not set"),
        ({"command": "node", "args": ["${READYGATE_TOKEN}"]}, "READYGATE_TOKEN is never given to a server"),
        ({"command": "node", "args": ["${input:key}"]}, "Only ${VAR} and ${VAR:-default} are expanded"),
        ({"command": "node", "args": ["${UNSET:-${EMPTY}}"]}, "Only ${VAR} and ${VAR:-default} are expanded"),
        ({"command": "node", "args": "shop.js"}, "args should be a list"),
        ({"command": "node", "env": {"PORT": 80}}, "env.PORT should be text in quotes"),
        ({"command": None}, "A server needs a name, and either command or url"),
        ({"command": ""}, "A server needs a name, and either command or url"),
        ({"url": "shop.example/${SHOP_KEY}"}, "url should be an http or https address"),
        (
            {"url": "https://shop.example", "headers": {"X-Key": "a\n${SHOP_KEY}"}},
            "The header X-Key should be printable ASCII",
        ),
        (
            {"url": "https://shop.example", "type": "ws"},
            'With a url, type should be "http". Only stdio and streamable HTTP servers can be listed',
        ),
    ],
)
def test_a_broken_entry_is_refused_without_quoting_its_values(read, entry, cause):
    assert refusal(lambda: read(entry)) == f".mcp.json: shop: {cause}."


def test_a_servers_words_keep_their_cause_and_lose_the_keys_in_its_arguments(read):
    server = read({"command": "node", "args": ["store.js", "--api-key", "abcd1234", "db://shop:pa%24s@db.example"]})
    assert server.without_secrets("No store.js, abcd1234 or pa$s") == "No store.js, … or …"


def test_a_file_without_servers_is_refused(agent):
    agent.write(".mcp.json", {"shop": {"command": "node"}})
    assert "should hold" in refusal(lambda: read_servers(agent.folder, ".mcp.json"))
