"""Long-lived PostgreSQL connections outside the pool, which hold locks and listen."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import psycopg
import structlog
from sqlalchemy.exc import OperationalError
from tenacity import AsyncRetrying, retry_if_exception_type, wait_exponential, wait_fixed

from helpkin.storage.database import Database

Session = psycopg.AsyncConnection[Any]
log = structlog.get_logger()

# The server gives up on a silent machine in a minute, well after that machine has given up on the server.
KEEPALIVE = "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3"
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 5.0
_RECONNECTING = AsyncRetrying(
    retry=retry_if_exception_type((psycopg.OperationalError, OperationalError)),
    wait=wait_exponential(_FIRST_PAUSE, max=_LONGEST_PAUSE),
    before_sleep=lambda state: log.warning("database.reconnecting", seconds=state.upcoming_sleep),
)


def options(db: Database) -> dict[str, Any]:
    return {**db.engine.dialect.create_connect_args(db.engine.url)[1], "autocommit": True}


@_RECONNECTING.copy(wait=wait_fixed(_FIRST_PAUSE)).wraps
async def persist(db: Database, use: Callable[[Session], Awaitable[object]]) -> Session:
    """Connect and `use` the session, anew whenever the server goes away. Returns it, open, once `use` has returned."""
    session = await _RECONNECTING.wraps(Session.connect)(**options(db))
    try:
        await session.execute(KEEPALIVE)
        await use(session)
    except BaseException:
        await session.close()
        raise
    return session


async def end(session: Session) -> None:
    """Free the session's locks, and close it. After a plain close, the server frees them a little later."""
    try:
        with suppress(psycopg.Error, TimeoutError):
            async with asyncio.timeout(_LONGEST_PAUSE):
                await session.execute("SELECT pg_advisory_unlock_all()")
    finally:
        await session.close()
