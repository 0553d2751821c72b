"""A desk's database, and the threads in which its synchronous work runs."""

import asyncio
import secrets
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, Self, TypeVar

from sqlalchemy import URL, Connection, Executable
from sqlalchemy.exc import DBAPIError

from core.ports.errors import SetupError
from storage import engines, schema
from storage.transaction import Tx

T = TypeVar("T")
Mode = Literal["read", "snapshot", "write", "jot"]
"""`snapshot` reads one state throughout. What is jotted survives a crash of the process, but not of the machine."""


class Database:
    def __init__(self, url: str) -> None:
        """`sqlite://`, with no file, is a database that lasts until `close`."""
        parsed = engines.parse(url)
        self.sender = secrets.token_hex(8)
        """Tells this process's announcements from its peers'."""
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
        self._threads = ThreadPoolExecutor(1 if self.path else engines.POOL, "database")

    @classmethod
    def open(cls, url: str) -> Self:
        """Connect, and bring the tables up to date."""
        db = cls(url)
        try:
            schema.migrate(db)
        except BaseException as error:
            db.close()
            if isinstance(error, DBAPIError):
                reason = str(error.orig).partition("\n")[0]
                raise SetupError(f"Cannot open the database {db}: {reason}. Check DATABASE_URL.") from None
            raise
        return db

    @staticmethod
    def url_of(path: Path) -> str:
        """Of a SQLite file, whatever characters its name has."""
        return URL.create("sqlite", database=str(path)).render_as_string()

    def close(self) -> None:
        self._threads.shutdown()
        self.engine.dispose()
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
            (_begin_sqlite if self.path else _begin_postgres)(connection, mode)
            yield Tx(connection, self.sender)

    def stream(self, statement: Executable, **values: object) -> Iterator[Any]:
        """Rows, a few at a time, in the calling thread."""
        with self.transaction("read") as tx:
            yield from tx.stream(statement, **values)

    async def read(self, work: Callable[[Tx], T]) -> T:
        return await self.call(work, "read")

    async def write(self, work: Callable[[Tx], T]) -> T:
        return await self.call(work, "write")

    async def call(self, work: Callable[[Tx], T], mode: Mode) -> T:
        """One transaction, in one hop to a worker thread."""
        return await asyncio.get_running_loop().run_in_executor(self._threads, self._call, work, mode)

    def _call(self, work: Callable[[Tx], T], mode: Mode, *, again: bool = True) -> T:
        committing = False
        try:
            with self.transaction(mode) as tx:
                result = work(tx)
                committing = True
        except DBAPIError as error:
            # After the server restarts, every pooled connection is dead. A lost COMMIT may have taken effect.
            if error.connection_invalidated and again and not committing:
                return self._call(work, mode, again=False)
            raise
        return result


def _begin_sqlite(connection: Connection, mode: Mode) -> None:
    driver = connection.connection.driver_connection
    assert driver is not None
    if mode in ("read", "snapshot"):
        driver.execute("BEGIN")
        return
    driver.execute("PRAGMA synchronous=NORMAL" if mode == "jot" else "PRAGMA synchronous=FULL")
    driver.execute("BEGIN IMMEDIATE")


def _begin_postgres(connection: Connection, mode: Mode) -> None:
    if mode == "jot":
        connection.exec_driver_sql("SET LOCAL synchronous_commit = off")
    elif mode == "snapshot":
        connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
