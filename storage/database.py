"""A desk's database, and the threads in which its synchronous work runs."""

import asyncio
import sqlite3
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, Self

from sqlalchemy import URL
from sqlalchemy.exc import DBAPIError

from helpkin.core.ports.errors import SetupError
from helpkin.storage import engines, schema
from helpkin.storage.transaction import ProcessState, Transaction

Mode = Literal["read", "snapshot", "write", "write_without_fsync"]
"""Each query of a `read` sees the latest commits, and those of a `snapshot` all see one state.

A `write_without_fsync` survives a crash of the process, but not of the machine.
"""

_BEGIN_SQLITE = {
    "snapshot": ["BEGIN"],
    "write": ["PRAGMA synchronous=FULL", "BEGIN IMMEDIATE"],
    "write_without_fsync": ["PRAGMA synchronous=NORMAL", "BEGIN IMMEDIATE"],
}
_BEGIN_POSTGRES = {
    "snapshot": ["SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"],
    "write_without_fsync": ["SET LOCAL synchronous_commit = off"],
}


class DatabaseDownError(SetupError):
    """The database cannot be used now, through no mistake in the settings. A service waits for it."""


class Database:
    def __init__(self, url: str) -> None:
        """Pass `sqlite://`, with no file, for a database that lasts until `close`."""
        parsed = engines.parse(url)
        self.state = ProcessState()
        self.path: Path | None = None
        """The file, on SQLite."""
        self.closing = ExitStack()
        """Clean-ups that `close` runs."""
        if parsed.drivername == "sqlite":
            if parsed.database in (None, "", ":memory:"):
                folder = self.closing.enter_context(TemporaryDirectory(prefix="helpkin-"))
                parsed = parsed.set(database=f"{folder}/helpkin.db")
            self.path = Path(str(parsed.database)).resolve()
        self.engine = engines.sqlite_engine(self.path) if self.path else engines.postgres_engine(parsed)
        self.closing.callback(self.engine.dispose)
        # Reads have their own threads, so they never queue behind a write that is waiting for a lock.
        self._readers = ThreadPoolExecutor(engines.THREADS, "database-read")
        self._writers = ThreadPoolExecutor(1 if self.path else engines.THREADS, "database-write")
        self.outdated = False
        self.write_refused_at: float | None = None
        """The `time.monotonic` of the latest `write`, if it failed because of an outage."""

    @classmethod
    def open(cls, url: str, *, upgrade: bool = True) -> Self:
        """Connect, and bring the tables up to date. Raises `DatabaseDownError` in an outage, else `SetupError`.

        Without `upgrade`, tables of another format are left as they are, and `outdated` says so.
        """
        db = cls(url)
        try:
            db.outdated = not upgrade and schema.is_outdated(db)
            if not db.outdated:
                schema.migrate(db)
        except BaseException as error:
            db.close()
            if isinstance(error, DBAPIError | sqlite3.Error):
                reason = str(getattr(error, "orig", error)).partition("\n")[0]
                if engines.is_outage(error):
                    fix = "Check that it is running, has room and is the one that DATABASE_URL names."
                    raise DatabaseDownError(f"Cannot open the database {db}: {reason}. {fix}") from None
                raise SetupError(f"Cannot open the database {db}: {reason}. Check DATABASE_URL.") from None
            raise
        return db

    @staticmethod
    def url_of(path: Path) -> str:
        """Return the URL of a SQLite file, whatever characters its name has."""
        return URL.create("sqlite", database=str(path)).render_as_string()

    def close(self) -> None:
        self._readers.shutdown()
        self._writers.shutdown()
        self.closing.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __str__(self) -> str:
        """Name the database, without its password."""
        url = self.engine.url
        return str(self.path or f"{url.database} on {url.host or 'this machine'}")

    @contextmanager
    def transaction(self, mode: Mode = "write") -> Iterator[Transaction]:
        """Run a transaction in the calling thread. On the event loop, use `read` or `write` instead."""
        with self.engine.connect() as connection, connection.begin():
            for statement in (_BEGIN_SQLITE if self.path else _BEGIN_POSTGRES).get(mode, ()):
                connection.exec_driver_sql(statement)
            yield Transaction(connection, self.state)

    def stream(self, statement: Any) -> Iterator[Any]:
        """Yield a query's results, fetching a few at a time in the calling thread."""
        with self.transaction("read") as tx:
            yield from tx.stream(statement)

    async def read[T](self, work: Callable[[Transaction], T]) -> T:
        return await self.call(work, "read")

    async def write_without_fsync[T](self, work: Callable[[Transaction], T]) -> T:
        return await self.call(work, "write_without_fsync")

    async def write[T](self, work: Callable[[Transaction], T]) -> T:
        try:
            result = await self.call(work, "write")
        except DBAPIError as error:
            if engines.is_outage(error):
                self.write_refused_at = time.monotonic()
            raise
        self.write_refused_at = None
        return result

    async def call[T](self, work: Callable[[Transaction], T], mode: Mode) -> T:
        """Run `work` as one transaction in a worker thread."""

        def run() -> T:
            with self.transaction(mode) as tx:
                return work(tx)

        threads = self._readers if mode in ("read", "snapshot") else self._writers
        return await asyncio.get_running_loop().run_in_executor(threads, run)
