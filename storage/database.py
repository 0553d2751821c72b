"""A desk's database, and the threads in which its synchronous work runs."""

import asyncio
import sqlite3
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, Self, TypeVar

from sqlalchemy import URL, Connection, Executable
from sqlalchemy.exc import DBAPIError

from helpkin.core.ports.errors import SetupError
from helpkin.storage import engines, schema
from helpkin.storage.prepared import PreparedTx
from helpkin.storage.transaction import Shared, Tx

T = TypeVar("T")
Mode = Literal["read", "snapshot", "write", "jot"]
"""`snapshot` reads one state throughout. What is jotted survives a crash of the process, but not of the machine."""


class DatabaseDownError(SetupError):
    """The database cannot be used now, through no mistake in the settings. A service waits for it."""


class Database:
    def __init__(self, url: str) -> None:
        """`sqlite://`, with no file, is a database that lasts until `close`."""
        parsed = engines.parse(url)
        self.shared = Shared()
        self.path: Path | None = None
        """The file, on SQLite."""
        self.closing = ExitStack()
        """What else ends with `close`."""
        if parsed.drivername == "sqlite":
            if parsed.database in (None, "", ":memory:"):
                folder = self.closing.enter_context(TemporaryDirectory(prefix="helpkin-"))
                parsed = parsed.set(database=f"{folder}/helpkin.db")
            self.path = Path(str(parsed.database)).resolve()
        self.engine = engines.sqlite_engine(self.path) if self.path else engines.postgres_engine(parsed)
        self.closing.callback(self.engine.dispose)
        self._threads = ThreadPoolExecutor(1 if self.path else engines.POOL, "database")
        self.outdated = False
        self._in_threads = 0
        self._last_write: Mode | None = None
        self.write_refused_at: float | None = None
        """By `time.monotonic`, if the database could not carry out the latest `write`."""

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
        """Of a SQLite file, whatever characters its name has."""
        return URL.create("sqlite", database=str(path)).render_as_string()

    def close(self) -> None:
        self._threads.shutdown()
        self.closing.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __str__(self) -> str:
        """Without a password."""
        url = self.engine.url
        return str(self.path or f"{url.database} on {url.host or 'this machine'}")

    @contextmanager
    def transaction(self, mode: Mode = "write") -> Iterator[Tx]:
        """In the calling thread, on a connection of its own."""
        with self.engine.connect() as connection, connection.begin():
            if self.path:
                _begin_sqlite(engines.driver_of(connection), mode)
            else:
                _begin_postgres(connection, mode)
            yield Tx(connection, self.shared)

    def stream(self, statement: Executable, **values: object) -> Iterator[Any]:
        """Rows, a few at a time, in the calling thread."""
        with self.transaction("read") as tx:
            yield from tx.stream(statement, **values)

    async def read(self, work: Callable[[Tx], T]) -> T:
        """For small reads by index. On SQLite they wait for no writer, and cost less than the hop to a thread."""
        if self.path:
            with _unless_busy():
                return work(self._loops_own)
        return await self.call(work, "read")

    async def jot(self, work: Callable[[Tx], T]) -> T:
        """For small writes. On SQLite they wait for no disk, so they too need no hop while nobody else writes."""
        if self.path and not self._in_threads:
            with _unless_busy(), self._loops_own.driver as driver:
                driver.execute("BEGIN IMMEDIATE")
                return work(self._loops_own)
        return await self.call(work, "jot")

    async def write(self, work: Callable[[Tx], T]) -> T:
        try:
            result = await self.call(work, "write")
        except (DBAPIError, sqlite3.Error) as error:
            if engines.is_outage(error):
                self.write_refused_at = time.monotonic()
            raise
        self.write_refused_at = None
        return result

    async def call(self, work: Callable[[Tx], T], mode: Mode) -> T:
        """One transaction of prebuilt statements, in one hop to a worker thread."""
        call = self._call_sqlite if self.path else self._call_postgres
        self._in_threads += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, call, work, mode)
        finally:
            self._in_threads -= 1

    @cached_property
    def _workers_own(self) -> PreparedTx:
        return PreparedTx(self.closing.enter_context(self.engine.connect()), self.shared)

    @cached_property
    def _loops_own(self) -> PreparedTx:
        """It must never block the event loop: it waits for no lock, and leaves checkpoints to the worker."""
        tx = PreparedTx(self.closing.enter_context(self.engine.connect()), self.shared)
        for pragma in ("busy_timeout=0", "synchronous=NORMAL", "wal_autocheckpoint=0"):
            tx.driver.execute(f"PRAGMA {pragma}")
        return tx

    def _call_sqlite(self, work: Callable[[Tx], T], mode: Mode) -> T:
        tx = self._workers_own
        _begin_sqlite(tx.driver, mode, after=self._last_write)
        self._last_write = mode if mode in ("write", "jot") else self._last_write
        with tx.driver:
            return work(tx)

    def _call_postgres(self, work: Callable[[Tx], T], mode: Mode) -> T:
        with self.transaction(mode) as tx:
            return work(tx)


@contextmanager
def _unless_busy() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
            raise


def _begin_sqlite(driver: sqlite3.Connection, mode: Mode, *, after: Mode | None = None) -> None:
    if mode in ("read", "snapshot"):
        driver.execute("BEGIN")
        return
    if mode != after:
        driver.execute("PRAGMA synchronous=NORMAL" if mode == "jot" else "PRAGMA synchronous=FULL")
    driver.execute("BEGIN IMMEDIATE")


def _begin_postgres(connection: Connection, mode: Mode) -> None:
    if mode == "jot":
        connection.exec_driver_sql("SET LOCAL synchronous_commit = off")
    elif mode == "snapshot":
        connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
