"""The kit alone, installed from a git URL."""

import json
import pkgutil
import subprocess

import pytest

from examples.guard import record
from fieldkit import __version__, commands
from tests.fieldkit.bench.workshop import Workshop
from tests.fieldkit.installing import CHECKOUT, install, kit_git_url
from tests.running import environment
from tests.vendor import Vendor

pytestmark = pytest.mark.slow

MAX_INSTALLED_BYTES = 60_000_000
IMPORT_EVERY_MODULE = """
import importlib, pkgutil, fieldkit
for module in pkgutil.walk_packages(fieldkit.__path__, "fieldkit."):
    if module.name != "fieldkit.verify.pdf_signature":
        importlib.import_module(module.name)
"""


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kit")
    return install(kit_git_url(folder), folder)


@pytest.fixture
def run(kit, tmp_path):
    def run(program, *arguments, env=None, typed=""):
        command = [kit / "bin" / program, *arguments]
        env = environment(tmp_path, {"PYTHONPATH": ""} | (env or {}))
        # A session of its own has no terminal, so an approval is never asked of whoever runs the tests.
        options = {"capture_output": True, "text": True, "timeout": 120, "start_new_session": True}
        return subprocess.run(command, cwd=tmp_path, env=env, input=typed, **options)

    return run


@pytest.fixture
def sealed(tmp_path):
    return record.seal(tmp_path, record.statement([]))


def test_the_kit_installs_without_django(run):
    assert "No module named 'django'" in run("python", "-c", "import django").stderr


def test_the_kit_takes_at_most_60_mb_with_its_dependencies_and_bytecode(kit):
    assert sum(path.stat().st_size for path in (kit / "lib").rglob("*") if path.is_file()) <= MAX_INSTALLED_BYTES


def test_the_kit_prints_its_version(run):
    assert run("readygate", "--version").stdout == f"readygate, version {__version__}\n"


@pytest.mark.parametrize("name", [module.name for module in pkgutil.iter_modules(commands.__path__)])
def test_each_of_the_kits_commands_loads(run, name):
    assert run("readygate", name, "--help").stdout.startswith(f"Usage: readygate {name} ")


def test_every_module_but_the_pdf_check_imports_without_the_extra(run):
    done = run("python", "-c", IMPORT_EVERY_MODULE)
    assert done.returncode == 0, done.stderr


def test_a_server_command_says_that_it_needs_the_servers_install(run):
    done = run("readygate", "serve")
    assert done.returncode == 2
    assert done.stderr.startswith("Error: `readygate serve` needs the server's install")


def test_the_kit_asks_the_gate(run):
    yes = {"allowed": True, "reasons": [], "system": "agent", "model": "m", "stage": "production"}
    with Vendor() as server:
        server.serve("/api/v1/gate", yes)
        env = {"READYGATE_URL": server.url(""), "READYGATE_TOKEN": "made-up"}
        done = run("readygate", "gate", "agent", "--model", "m", "--tools", "[]", "--json", env=env)
    assert (done.returncode, json.loads(done.stdout)) == (0, yes)


def test_the_kit_runs_a_benchmark(run, tmp_path):
    bench = Workshop(tmp_path).plan()
    assert run("readygate", "bench", bench.here / "bench.toml", "--out", bench.out).returncode == 0
    assert bench.letters() == "P"


def test_a_bundle_is_verified_without_the_extra(run, sealed):
    bundle, key = sealed
    assert run("readygate", "verify", bundle, "--key", key).stdout.startswith("Verified: Contain for support-agent")


@pytest.mark.parametrize(
    ("before", "after", "exit_code"), [(["verify"], [], 1), (["guard", "--record"], ["--", "true"], 2)]
)
def test_a_pdf_is_not_verified_without_the_extra(run, sealed, tmp_path, before, after, exit_code):
    _, key = sealed
    (tmp_path / "record.pdf").write_bytes(b"%PDF-1.7\n")
    done = run("readygate", *before, "record.pdf", "--key", key, *after)
    assert (done.returncode, done.stdout) == (exit_code, "")
    assert done.stderr.startswith(
        "Error: record.pdf is not verified. Checking a record's PDF needs the kit's pdf extra"
    )


@pytest.mark.parametrize(
    ("example", "printed"), [("through_mcp.py", "Refunded 2500 cents."), ("in_python.py", "greater than the maximum")]
)
def test_the_guards_examples_need_only_the_kit(run, example, printed):
    done = run("python", CHECKOUT / "examples/guard" / example, typed="yes\n")
    assert done.returncode == 0, done.stderr
    assert printed in done.stdout


def test_a_users_own_modules_do_not_break_the_guards_import(run, tmp_path):
    for name in ("formats", "records", "checklists", "evidence", "boundary"):
        (tmp_path / f"{name}.py").write_text(f"raise SystemExit('The agent has its own {name}.py')")
    (tmp_path / "agent.py").write_text("from fieldkit.guard import Dispatcher, NotEnforceable, NotVerified, Policy")
    done = run("python", "agent.py")
    assert (done.returncode, done.stderr) == (0, "")
