"""Throw-away PostgreSQL and Redis on free loopback ports, and the switch that puts tests and benchmarks on them.

    python -m tests.stack pytest tests/ledger       # run any command with DATABASE_URL and REDIS_URL set
    python -m tests.stack python -m benchmarks.reopening
    python -m tests.stack                           # print the two variables, and keep the servers until Ctrl-C

Those two variables are the switch. With them:

- pytest makes a database for each run and xdist worker. Tasks still go to a broker in memory.
- `running()` and `environment()` in tests/running.py give each data folder a database and a queue of its own, so a
  server that is started again on a folder finds its data. `database_for(folder)` is that database's address.
- A benchmark uses the empty database that DATABASE_URL names, as does a server that it starts on its own data folder.

`ON_STACK` tells a test which stack it is on, and `@stack_only` skips it on SQLite. To break a server, start your own:

    with Redis() as redis, running(env={"REDIS_URL": redis.url}) as server:
        redis.flush()
        redis.stop()
        redis.start()  # on the same port, empty

`Postgres()` works likewise, keeps its data over a restart, and syncs to disk as a real one does.
"""

import atexit
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import pytest
import redis

ON_STACK = bool(os.environ.get("DATABASE_URL"))
stack_only = pytest.mark.skipif(not ON_STACK, reason="needs PostgreSQL: run it under `python -m tests.stack`")
HOST = "127.0.0.1"
START_SECONDS = 60


def free_port():
    with socket.create_server((HOST, 0)) as probe:
        return probe.getsockname()[1]


def _program(name):
    """Debian and Homebrew keep PostgreSQL's server programs off the PATH."""
    patterns = ("usr/lib/postgresql/*/bin", "opt/homebrew/opt/postgresql*/bin", "usr/local/opt/postgresql*/bin")
    folders = [str(folder) for pattern in patterns for folder in sorted(Path("/").glob(pattern), reverse=True)]
    found = shutil.which(name, path=os.pathsep.join([*folders, os.environ["PATH"]]))
    assert found, f"{name} is not installed. Run: scripts/setup test"
    return found


class Service:
    """A server that is a child of this process, with a folder that goes when it does."""

    stop_signal = signal.SIGTERM
    owner = {}

    def __init__(self):
        self.port, self.password, self.process = free_port(), secrets.token_hex(12), None

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix=f"readygate-{type(self).__name__.lower()}-"))
        try:
            self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def prepare(self):
        pass

    def start(self):
        log = self.folder / "log"
        with log.open("a") as output:
            self.process = subprocess.Popen(
                self.command(), cwd=self.folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **self.owner
            )
        deadline = time.monotonic() + START_SECONDS
        while True:
            with suppress(psycopg.OperationalError, redis.ConnectionError):
                return self.greet()
            assert self.process.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)

    def stop(self):
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait()

    @contextmanager
    def frozen(self):
        """Connections open and nothing answers, as when a network drops packets."""
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)


class Postgres(Service):
    stop_signal = signal.SIGINT  # SIGTERM would wait for its clients to leave

    @property
    def url(self):
        return f"postgres://readygate:{self.password}@{HOST}:{self.port}/postgres"

    def prepare(self):
        (self.folder / "password").write_text(self.password)
        if os.geteuid() == 0:  # which PostgreSQL refuses to run as
            nobody = pwd.getpwnam("nobody")
            self.owner = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (self.folder, self.folder / "password"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        # It sorts text as a dictionary does, like most real ones and unlike SQLite.
        options = "--encoding=UTF8 --locale=C --locale-provider=icu --icu-locale=en-US"
        options += " --username=readygate --pwfile=password --auth=md5"
        command = [_program("initdb"), *options.split(), "data"]
        subprocess.run(command, cwd=self.folder, stdout=subprocess.DEVNULL, check=True, **self.owner)

    def command(self):
        return [_program("postgres"), "-D", "data", "-h", HOST, "-p", str(self.port), "-k", "", "-N", "400"]

    def greet(self):
        psycopg.connect(self.url).close()


class Redis(Service):
    @property
    def url(self):
        return f"redis://:{self.password}@{HOST}:{self.port}/0"

    def command(self):
        options = {"bind": HOST, "port": str(self.port), "requirepass": self.password, "save": ""}
        return [_program("redis-server"), *(word for name, value in options.items() for word in (f"--{name}", value))]

    def greet(self):
        with redis.Redis.from_url(self.url) as client:
            client.ping()

    def flush(self):
        with redis.Redis.from_url(self.url) as client:
            client.flushall()


def _run(statement):
    with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as connection:
        connection.execute(statement)


def new_database():
    """The address of an empty database beside the one that DATABASE_URL names. It goes when this process ends."""
    name = f"test_{secrets.token_hex(6)}"
    _run(f"CREATE DATABASE {name} TEMPLATE template0")
    atexit.register(_run, f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
    return urlsplit(os.environ["DATABASE_URL"])._replace(path=name).geturl()


@cache
def _database_at(path):
    return os.environ["DATABASE_URL"] if path == os.environ.get("READYGATE_DATA") else new_database()


def database_for(folder):
    return _database_at(str(folder))


def main(command):
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), Postgres() as postgres, Redis() as queue:
        variables = {"DATABASE_URL": postgres.url, "REDIS_URL": queue.url}
        if command:
            path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
            return subprocess.call(command, env=os.environ | variables | {"PATH": path})
        print("export", *(f"{name}={value}" for name, value in variables.items()), flush=True)
        signal.pause()
    return 130


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
