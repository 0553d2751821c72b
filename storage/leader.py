"""Only one process listens to the platforms and sends."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

import structlog
from filelock import FileLock, Timeout
from sqlalchemy import text

from helpkin.core.ports.errors import SetupError
from helpkin.storage.database import Database
from helpkin.storage.transaction import lock_number

log = structlog.get_logger()
_LEADER = lock_number("leader")


class LeadershipLostError(Exception):
    """A standby may have taken over, so this process must stop sending."""


@asynccontextmanager
async def leadership(db: Database) -> AsyncIterator[Callable[[], bool]]:
    """Become the leader. If another process leads, raise `SetupError` on SQLite, and wait on PostgreSQL.

    Losing the lead cancels the block. The function that is yielded returns whether that has happened.
    """
    if db.path:
        with stopped(db, "Stop it first, or move to PostgreSQL to keep a standby."):
            yield lambda: False
    else:
        async with _leading(db) as lost:
            yield lost


@contextmanager
def stopped(db: Database, advice: str = "Stop it first.") -> Iterator[None]:
    """Keep other processes from leading during the block. Raise `SetupError` if one does now."""
    taken = SetupError(f"Another `helpkin run` is using {db}. {advice}")
    if db.path:
        try:
            lock = FileLock(f"{db.path}.lock", mode=0o600, thread_local=False).acquire(timeout=0)
        except Timeout:
            raise taken from None
        with lock:
            yield
    else:
        with db.transaction("read") as tx:
            if not tx.connection.scalar(text(f"SELECT pg_try_advisory_xact_lock({_LEADER})")):
                raise taken
            yield


@asynccontextmanager
async def _leading(db: Database) -> AsyncIterator[Callable[[], bool]]:
    import psycopg

    from helpkin.storage import sessions

    async def take(session: sessions.Session) -> None:
        if await (await session.execute("SELECT pg_try_advisory_lock(%s)", [_LEADER])).fetchone() != (True,):
            log.info("leader.standing_by")
            await session.execute("SELECT pg_advisory_lock(%s)", [_LEADER])

    async def watch() -> None:
        # Nothing is sent to this session, so this ends only with the connection.
        with suppress(psycopg.Error):
            async for _ in session.notifies():
                pass
        lost.reschedule(0)

    session = await sessions.persist(db, take)
    try:
        # A timeout is the standard library's way to interrupt a block from outside.
        async with asyncio.timeout(None) as lost:
            watching = asyncio.create_task(watch())
            try:
                yield lost.expired
            finally:
                watching.cancel()
                await asyncio.wait([watching])
    except TimeoutError:
        if lost.expired():
            raise LeadershipLostError(f"The connection to the database {db} was lost.") from None
        raise
    finally:
        await sessions.end(session)
