"""Making the SQLAlchemy engine for a database URL."""

import os
import re
import sqlite3
from pathlib import Path

from sqlalchemy import URL, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError

from helpkin.core.ports.errors import SetupError

BUSY_SECONDS = 60
THREADS = 3
"""The number of threads that read, and on PostgreSQL also the number that write."""

# A dead peer is noticed in about 25 seconds, not in the two hours that the kernel would take.
_KEEPALIVE = {"connect_timeout": 10, "keepalives_idle": 10, "keepalives_interval": 5, "keepalives_count": 3}
_DRIVERS = {
    "sqlite": "sqlite",
    "sqlite+pysqlite": "sqlite",
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "postgresql+psycopg": "postgresql+psycopg",
}
# A refused connection comes with no error code, only with the words of the server or of libpq.
_MISTAKES = re.compile(
    "authentication failed|no password supplied|does not exist|pg_hba.conf|permission denied for"
    "|not permitted to log in|invalid |certificate|does not support SSL"
)
# The connection, the server's resources, a shutdown, and the server's disk.
_POSTGRES_OUTAGES = ("08", "53", "57", "58")
_SQLITE_OUTAGES = ("SQLITE_BUSY", "SQLITE_FULL", "SQLITE_IOERR")


def is_outage(error: DBAPIError | sqlite3.Error) -> bool:
    """Return whether the database is down, locked or full, rather than wrongly configured."""
    cause = getattr(error, "orig", error)
    if isinstance(cause, sqlite3.Error):
        return getattr(cause, "sqlite_errorname", "").startswith(_SQLITE_OUTAGES)
    if code := getattr(cause, "sqlstate", None):
        return str(code).startswith(_POSTGRES_OUTAGES)
    return isinstance(error, OperationalError) and not _MISTAKES.search(str(cause))


def parse(url: str) -> URL:
    try:
        parsed = make_url(url)
        return parsed.set(drivername=_DRIVERS[parsed.drivername])
    except ArgumentError, KeyError, ValueError:
        # The URL may hold a password, so it is not repeated.
        raise SetupError(
            "The database URL is not one that helpkin knows. Set DATABASE_URL to something like "
            "sqlite:///helpkin.db or postgresql://user:password@host/name."
        ) from None


def create_private(path: Path) -> None:
    """Create a file that only its owner can read. SQLite gives its side files the same mode."""
    try:
        # Never open a file that exists: closing it would drop every lock that this process holds on it.
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    except FileExistsError:
        pass
    except OSError as error:
        raise SetupError(
            f"Cannot create {path}: {error.strerror}. Choose a folder that helpkin may write in."
        ) from None


def sqlite_engine(path: Path) -> Engine:
    create_private(path)
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        # With no isolation level, the driver leaves BEGIN to us.
        connect_args={"timeout": BUSY_SECONDS, "isolation_level": None},
        max_overflow=-1,
        pool_use_lifo=True,
        hide_parameters=True,
    )
    event.listen(engine, "connect", _set_pragmas)
    return engine


def _set_pragmas(connection: sqlite3.Connection, _: object) -> None:
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "secure_delete=ON", "journal_size_limit=16777216"):
        connection.execute(f"PRAGMA {pragma}")


def postgres_engine(url: URL) -> Engine:
    defaults = {name: str(value) for name, value in _KEEPALIVE.items() if name not in url.query}
    return create_engine(
        url.update_query_dict(defaults),
        pool_size=2 * THREADS,
        max_overflow=2,
        # After the server restarts, every pooled connection is dead.
        pool_pre_ping=True,
        isolation_level="READ COMMITTED",
        client_encoding="utf8",
        hide_parameters=True,
    )
