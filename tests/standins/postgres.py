"""A real PostgreSQL cluster of the tests' own, reached only through a socket in its folder.

The user `helpkin` needs no password. Any other is asked for one, and refused.
"""

import atexit
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

import psycopg

from helpkin.storage.database import Database

_SETTINGS = {
    "listen_addresses": "",
    "fsync": "off",
    "full_page_writes": "off",
    "shared_buffers": "16MB",
    "deadlock_timeout": "50ms",
    # Not UTC, so that a time read back in the server's zone shows.
    "timezone": "Asia/Kathmandu",
}


def _programs() -> Path:
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    initdb = debian[-1] if debian else shutil.which("initdb")
    if not initdb:
        raise RuntimeError("These tests need PostgreSQL's server programs. Install them: apt-get install postgresql")
    return Path(initdb).resolve().parent


class Cluster:
    def __init__(self) -> None:
        self._programs = _programs()
        self._folder = Path(tempfile.mkdtemp(prefix="helpkin-pg-"))
        self._numbers = count()
        # PostgreSQL refuses to run as root.
        self._as: dict[str, Any] = {"cwd": self._folder} | ({"user": "nobody"} if os.geteuid() == 0 else {})
        if "user" in self._as:
            shutil.chown(self._folder, self._as["user"])
        initdb = [self._programs / "initdb", "data", "--no-sync", "--auth=trust", "--username=helpkin", "--no-locale"]
        subprocess.run([*initdb, "--encoding=UTF8"], check=True, stdout=subprocess.DEVNULL, **self._as)
        (self._folder / "data/pg_hba.conf").write_text("local all helpkin trust\nlocal all all scram-sha-256\n")
        self.start()
        self._run("CREATE DATABASE migrated")
        Database.open(self._url("migrated")).close()

    def start(self) -> None:
        settings = [f"--{name}={value}" for name, value in _SETTINGS.items()]
        with (self._folder / "log").open("a") as log:
            command = [self._programs / "postgres", "-D", "data", "-k", self._folder, "-p", "5432", *settings]
            self._server = subprocess.Popen(command, stdout=log, stderr=log, **self._as)
        deadline = time.monotonic() + 60
        while self._server.poll() is None and time.monotonic() < deadline:
            try:
                return self._run("SELECT 1")
            except psycopg.OperationalError:
                time.sleep(0.02)
        raise RuntimeError(f"PostgreSQL did not start:\n{(self._folder / 'log').read_text()}")

    def stop(self) -> None:
        """Ends every session, as a restart for an upgrade does."""
        self._server.send_signal(signal.SIGINT)
        self._server.wait()

    def restart(self) -> None:
        self.stop()
        self.start()

    @contextmanager
    def down(self) -> Iterator[None]:
        self.stop()
        try:
            yield
        finally:
            self.start()

    def remove(self) -> None:
        self.stop()
        shutil.rmtree(self._folder)

    @contextmanager
    def database(self, *, migrated: bool = True) -> Iterator[str]:
        """The URL of a new database, which is dropped afterwards."""
        name = f"desk{next(self._numbers)}"
        self._run(f"CREATE DATABASE {name} TEMPLATE {'migrated' if migrated else 'template0'}")
        try:
            yield self._url(name)
        finally:
            self._run(f"DROP DATABASE {name} WITH (FORCE)")

    def _url(self, name: str) -> str:
        return f"postgresql://helpkin@/{name}?host={self._folder}&port=5432"

    def _run(self, statement: str) -> None:
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(statement.encode())


@cache
def cluster() -> Cluster:
    """This process's one cluster, started when it is first needed."""
    started = Cluster()
    atexit.register(started.remove)
    return started
