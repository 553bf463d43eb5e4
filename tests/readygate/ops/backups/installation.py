"""An installation outside the tests' own database, driven by the real commands."""

import io
import subprocess
import sys
import tarfile
from dataclasses import dataclass, field
from pathlib import Path

import zstandard

from readygate.ops.backups.archive import TRAILER
from tests.running import READYGATE, environment

ROOT = Path(__file__).parents[4]
EMBEDDED = {"DATABASE_URL": "", "REDIS_URL": ""}
CALL_SCRIPT = """
import os, sys
os.environ["READYGATE_BROKER_URL"] = "memory://localhost"
from readygate.ops.startup import load_django
load_django()
from tests.readygate.ops.backups import scripts
getattr(scripts, sys.argv[1])(*sys.argv[2:])
"""
PYTHON_CALLING = (sys.executable, "-c", CALL_SCRIPT)


@dataclass
class Installation:
    data: Path
    env: dict = field(default_factory=dict)

    def start(self, *command, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, env=environment(self.data, self.env), cwd=ROOT, **pipes, **options)

    def run(self, *command, **options):
        process = self.start(*command, **options)
        output = process.communicate(timeout=300)
        return subprocess.CompletedProcess(command, process.returncode, *output)

    def does(self, *arguments):
        done = self.run(READYGATE, *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def refuses(self, *arguments, **options):
        """The one line of its error."""
        done = self.run(READYGATE, *arguments, **options)
        assert (done.returncode, len(done.stderr.splitlines())) == (1, 1), done.stderr
        return done.stderr

    def call(self, function, *arguments):
        """Run a function of scripts.py on this installation, and return what it printed."""
        done = self.run(*PYTHON_CALLING, function, *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def rows(self):
        return sorted(self.call("print_rows").splitlines())

    def stored(self):
        return {path.name: path for path in self.data.glob("files/*/*")}

    def holds_nothing(self):
        tables = self.call("print_tables")
        return tables == "[]" and not self.stored() and not (self.data / "signing-key").exists()


def members(path):
    with zstandard.open(path) as unpacked, tarfile.open(fileobj=unpacked, mode="r|") as tar:
        return {member.name: tar.extractfile(member).read() for member in tar}


def repack(path, named):
    """Write members as they are, without mending the hash at the end. A `TarInfo` stands for itself."""
    with zstandard.open(path, "wb") as packed, tarfile.open(fileobj=packed, mode="w|") as tar:
        for name, data in named.items():
            if isinstance(data, tarfile.TarInfo):
                tar.addfile(data)
            else:
                member = tarfile.TarInfo(name)
                member.size = len(data)
                tar.addfile(member, io.BytesIO(data))
    path.write_bytes(path.read_bytes() + TRAILER)
    return path
