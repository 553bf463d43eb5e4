"""Installing into a fresh environment with uv, from the package index, as a user would."""

import shutil
import subprocess
import venv
from pathlib import Path

from tests.fieldkit.bench.workshop import commit

CHECKOUT = Path(__file__).parents[2]
UV = shutil.which("uv") or CHECKOUT / ".tools/bin/uv"


def install(requirement, folder):
    """Make an environment in the folder that holds only the requirement and its dependencies. Returns its root."""
    home = folder / "venv"
    venv.create(home, symlinks=True)
    command = [UV, "pip", "install", "--quiet", "--compile-bytecode", "--python", home, requirement]
    subprocess.run(command, cwd=folder, check=True)
    return home


def kit_git_url(folder):
    """A git URL of the kit as it is in the working tree, with any changes that are not committed."""
    repository = folder / "repository"
    shutil.copytree(CHECKOUT / "kit", repository / "kit")
    for name in ("pyproject.toml", ".gitignore"):
        shutil.copy(CHECKOUT / name, repository)
    commit(repository)
    return f"git+{repository.as_uri()}#subdirectory=kit"
