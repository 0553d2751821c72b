"""Read the messages that were posted while a connection was down.

A platform's cursor is the time up to which everything has been read. This machine's clock may be wrong, so the cursor
never passes the latest time that the platform itself has put on a message.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime, timedelta

import structlog
from tenacity import retry, wait_exponential

from helpkin.core.ports.platform import Platform
from helpkin.core.ports.services import Clock
from helpkin.core.ports.store import InboxStore
from helpkin.core.state.events import MessagePosted

log = structlog.get_logger()
# Longer than a dead socket can pass for healthy, and than two clocks should differ. Repeats are dropped anyway.
_OVERLAP = timedelta(minutes=3)
_ADVANCE_SECONDS = 60


class CatchUp:
    """Reads one platform's missed messages after each reconnection, and keeps its cursor."""

    def __init__(
        self,
        platform: Platform,
        events: InboxStore,
        clock: Clock,
        store: Callable[[Sequence[MessagePosted]], Awaitable[None]],
    ) -> None:
        self._platform, self._events, self._clock, self._store = platform, events, clock, store
        self._wanted = asyncio.Event()
        self._caught_up = False
        self._reread_from: list[datetime] = []
        self._latest_sent: datetime | None = None
        self._started = time.monotonic()

    def record_message(self, message: MessagePosted) -> None:
        """Record the time of a message that has been stored or ignored."""
        self._latest_sent = max(message.sent, self._latest_sent or message.sent)

    def connected(self) -> None:
        self._caught_up = False
        self._wanted.set()

    def reread(self, since: datetime) -> None:
        """Read again from this time, for a thread that the desk did not know it had opened, or could not access."""
        self._reread_from.append(since)
        self.connected()

    async def prepare(self) -> None:
        """Set the cursor at startup. Messages from before the very first start are never read."""
        name, now = self._platform.name, self._clock.now()
        cursor = await self._events.cursor(name)
        if cursor is None:
            await self._events.set_cursor(name, now)
        elif cursor > now:
            # A clock that was ahead wrote it, so the last message that was stored is all that can be relied on.
            await self._events.set_cursor(name, await self._events.last_arrival(name, now) or now)

    async def run(self) -> None:
        while True:
            await self._round_until_done()

    @retry(wait=wait_exponential(0.5, max=_ADVANCE_SECONDS))
    async def _round_until_done(self) -> None:
        try:
            await self._round()
        except Exception as error:
            log.warning("catch_up.failed", platform=self._platform.name, error=type(error).__name__)
            self.connected()
            raise

    async def _round(self) -> None:
        """Wait for a request to catch up and carry it out. If none comes in time, only advance the cursor."""
        try:
            async with asyncio.timeout(_ADVANCE_SECONDS):
                await self._wanted.wait()
        except TimeoutError:
            if self._caught_up and self._platform.healthy:
                await self._advance(self._clock.now())
            return
        self._wanted.clear()
        name, began = self._platform.name, self._clock.now()
        earlier = list(self._reread_from)
        cursor = await self._events.cursor(name) or began
        if cursor > began and not (self._latest_sent and self._latest_sent >= cursor):
            # The clock has been set back since the start, so read all that was written while this process ran.
            cursor = began - timedelta(seconds=time.monotonic() - self._started)
        since = min([cursor, *earlier])
        async for batch in self._platform.missed(since, await self._events.open_threads(name)):
            await self._store(batch)
            for message in batch:
                self.record_message(message)
        del self._reread_from[: len(earlier)]
        self._caught_up = not self._wanted.is_set()
        if self._caught_up:
            await self._advance(began)
        log.info("catch_up.done", platform=name)

    async def _advance(self, read_until: datetime) -> None:
        """Move the cursor as far as both clocks agree. Only the platform's time can move it back."""
        name, latest_sent = self._platform.name, self._latest_sent
        if latest_sent and (cursor := await self._events.cursor(name)):
            to = min(latest_sent, max(cursor, read_until - _OVERLAP))
            if to != cursor:
                await self._events.set_cursor(name, to)
