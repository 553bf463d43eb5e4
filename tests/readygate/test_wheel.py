"""The server's wheel: what it declares, and what it does in a fresh environment with only that."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import httpx2
import pytest

from fieldkit import __version__
from tests.fieldkit.installing import CHECKOUT, UV, install, kit_git_url
from tests.records.pdfs import pages
from tests.running import eventually, running

SERVER = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
KIT = tomllib.loads((CHECKOUT / "kit/pyproject.toml").read_text())
ONLY_FOR_TYPES = {"_typeshed", "mypy_boto3_s3"}


def distribution_name(requirement):
    return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")


def imported_libraries(package):
    for path in (CHECKOUT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_every_library_that_is_imported_is_declared():
    packages = SERVER["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    declared = set(map(distribution_name, SERVER["project"]["dependencies"]))
    provided = {
        library for library, names in packages_distributions().items() if declared & set(map(distribution_name, names))
    }
    ours = {package.removeprefix("kit/") for package in packages}
    imported = {library for package in packages for library in imported_libraries(package)}
    assert imported - provided - ours - sys.stdlib_module_names - ONLY_FOR_TYPES == set()


def test_the_server_declares_all_that_the_kit_does():
    needed = {*KIT["project"]["dependencies"], *KIT["project"]["optional-dependencies"]["pdf"]}
    assert needed <= set(SERVER["project"]["dependencies"])


def test_the_server_asks_an_index_for_no_name_of_ours():
    assert not [name for name in SERVER["project"]["dependencies"] if name.startswith(("readygate", "fieldkit"))]


def test_the_server_and_the_kit_have_one_version():
    assert SERVER["project"]["version"] == __version__


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([UV, "build", "--quiet", "--wheel", "--out-dir", folder, CHECKOUT], check=True)
    [wheel] = folder.glob("*.whl")
    return install(wheel, folder) / "bin/readygate"


@pytest.fixture(scope="module")
def record(command, tmp_path_factory):
    """A folder with a record's PDF and the signing key, from the wheel's demo."""
    folder = tmp_path_factory.mktemp("record")
    with running(demo=True, command=command) as demo:
        variables = dict(line.split("=", 1) for line in (demo.data / "demo.env").read_text().splitlines())
        headers = {"Authorization": f"Bearer {variables['READYGATE_TOKEN']}"}
        with httpx2.Client(base_url=demo.url, headers=headers, trust_env=False, timeout=60) as client:
            [decision, *_] = client.get("/api/v1/decisions", params={"system": "support-agent"}).json()["items"]
            eventually(lambda: client.get(decision["record_url"]).is_success, "the record")
            (folder / "record.pdf").write_bytes(client.get(decision["record_url"]).content)
            (folder / "key.pem").write_bytes(client.get("/signing-key.pem").content)
    return folder


def verify(command, folder):
    words = [command, "verify", "record.pdf", "--key", "key.pem"]
    return subprocess.run(words, cwd=folder, stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.mark.slow
def test_the_wheel_prints_its_version(command):
    assert subprocess.check_output([command, "--version"], text=True) == f"readygate, version {__version__}\n"


@pytest.mark.slow
def test_the_wheel_serves_pages_and_static_files_outside_the_checkout(command):
    with running(command=command) as server, httpx2.Client(trust_env=False, timeout=60) as client:
        page = client.get(server.first_start_link)
        assert page.status_code == 200
        assets = re.findall(r'"(/static/[^"]+)"', page.text)
        assert "/static/readygate.css" in assets
        assert {client.get(server.url + asset).status_code for asset in assets} == {200}
        assert "Traceback" not in server.output


@pytest.mark.slow
def test_the_wheel_makes_a_records_pdf(record):
    assert "Outcome Contain" in pages((record / "record.pdf").read_bytes())[0]


@pytest.mark.slow
def test_the_wheel_verifies_a_records_pdf(command, record):
    assert verify(command, record).startswith("Verified: Contain for support-agent")


@pytest.mark.slow
def test_the_kit_with_its_pdf_extra_verifies_the_wheels_pdf(record, tmp_path):
    kit = install(f"readygate-kit[pdf] @ {kit_git_url(tmp_path)}", tmp_path)
    assert verify(kit / "bin/readygate", record).startswith("Verified: Contain for support-agent")
