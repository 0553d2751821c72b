"""Processes that share a PostgreSQL database: advisory locks keep them apart, and notifications wake them."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from typing import Any

import psycopg

from helpkin.storage import inbox, outbox, sessions
from helpkin.storage.database import Database
from helpkin.storage.transaction import NOTIFY_CHANNEL, lock_number

Session = psycopg.Connection[Any]


class PostgresPeers:
    """If the locks' session is lost, two processes may take the same step, and versions let only one commit."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._session: Session | None = None
        # In a thread, since a cancelled task must not leave a lock half taken.
        self._thread = ThreadPoolExecutor(1, "locks")
        db.closing.callback(self._close)

    @asynccontextmanager
    async def hold(self, conversation: str) -> AsyncIterator[bool]:
        number = lock_number(f"conversation:{conversation}")
        taking = self._thread.submit(self._lock, number)
        try:
            yield await asyncio.wrap_future(taking) is not None
        finally:
            await asyncio.shield(asyncio.wrap_future(self._thread.submit(_unlock, taking, number)))

    async def listen(self, wake_conversation: Callable[[str], None], wake_lane: Callable[[str], None]) -> None:
        report = {"event": wake_conversation, "effect": wake_lane}

        async def use(session: sessions.Session) -> None:
            await session.execute(f"LISTEN {NOTIFY_CHANNEL}")
            # Whatever came while nobody listened.
            now = datetime.now(UTC)
            for conversation in await self._db.read(lambda tx: inbox.due(tx, now)):
                wake_conversation(conversation)
            for lane in await self._db.read(lambda tx: outbox.due_lanes(tx, now)):
                wake_lane(lane)
            async for notice in session.notifies():
                sender, what, name = json.loads(notice.payload)
                if sender != self._db.state.sender:
                    report[what](name)

        await sessions.persist(self._db, use)

    def _lock(self, number: int) -> Session | None:
        """Try to take a lock. Return the session that now holds it, or None."""
        if self._session and not self._session.closed:
            with suppress(psycopg.OperationalError):
                return _try_lock(self._session, number)
        self._session = psycopg.connect(**sessions.options(self._db))
        self._session.execute(sessions.KEEPALIVE)
        return _try_lock(self._session, number)

    def _close(self) -> None:
        self._thread.shutdown()
        if self._session:
            self._session.close()


def _try_lock(session: Session, number: int) -> Session | None:
    return session if session.execute("SELECT pg_try_advisory_lock(%s)", [number]).fetchone() == (True,) else None


def _unlock(taking: Future[Session | None], number: int) -> None:
    if not taking.cancelled() and not taking.exception() and (session := taking.result()):
        # A session that is lost holds nothing.
        with suppress(psycopg.OperationalError):
            session.execute("SELECT pg_advisory_unlock(%s)", [number])
