import re
import shutil
import site
import subprocess
import venv
from pathlib import Path

import httpx2

from tests.running import running

CHECKOUT = Path(__file__).parents[2]
UV = shutil.which("uv") or CHECKOUT / ".tools/bin/uv"


def test_the_wheel_serves_pages_and_static_files_outside_the_checkout(tmp_path):
    subprocess.run([UV, "build", "--quiet", "--wheel", "--out-dir", tmp_path, CHECKOUT], check=True)
    [wheel] = tmp_path.glob("*.whl")
    home = tmp_path / "venv"
    venv.create(home, symlinks=True)
    subprocess.run([UV, "pip", "install", "--quiet", "--no-deps", "--python", home, wheel], cwd=tmp_path, check=True)
    # The dependencies are borrowed. Their folder's own .pth files, one of which leads to the checkout, are not read.
    [packages] = home.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(site.getsitepackages()[0])

    with running(command=home / "bin/readygate") as server, httpx2.Client(trust_env=False, timeout=60) as client:
        page = client.get(server.first_start_link)
        assert page.status_code == 200
        assets = re.findall(r'"(/static/[^"]+)"', page.text)
        assert "/static/readygate.css" in assets
        assert {client.get(server.url + asset).status_code for asset in assets} == {200}
        assert "Traceback" not in server.output
