"""Reading what was written while a connection was down."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime, timedelta

import structlog

from core.ports.platform import Platform
from core.ports.services import Clock
from core.ports.store import Events
from core.state.events import Said

log = structlog.get_logger()
# Longer than a dead socket can pass for healthy, and than two clocks should differ. Repeats are dropped anyway.
_OVERLAP = timedelta(minutes=3)
_ADVANCE_SECONDS = 60


class CatchUp:
    def __init__(
        self, platform: Platform, events: Events, clock: Clock, store: Callable[[Sequence[Said]], Awaitable[None]]
    ) -> None:
        self._platform, self._events, self._clock, self._store = platform, events, clock, store
        self._wanted = asyncio.Event()
        self._caught_up = False
        self._reaching_back: list[datetime] = []

    def connected(self) -> None:
        self._caught_up = False
        self._wanted.set()

    def reread(self, since: datetime) -> None:
        """A thread existed before the desk knew it for its own, so what was written there was passed over."""
        self._reaching_back.append(since)
        self.connected()

    async def prepare(self) -> None:
        """Nothing from before the first start is ever read."""
        if await self._events.cursor(self._platform.name) is None:
            await self._events.advance(self._platform.name, self._clock.now())

    async def run(self) -> None:
        failures = 0
        while True:
            try:
                await self._round()
                failures = 0
            except Exception as error:
                log.warning("catch_up.failed", platform=self._platform.name, error=type(error).__name__)
                failures = min(failures + 1, 10)
                await asyncio.sleep(min(2**failures / 4, _ADVANCE_SECONDS))
                self.connected()

    async def _round(self) -> None:
        try:
            # Not `wait_for`, which in Python 3.11 can swallow the cancellation that stops the desk.
            async with asyncio.timeout(_ADVANCE_SECONDS):
                await self._wanted.wait()
        except TimeoutError:
            if self._caught_up and self._platform.healthy:
                await self._events.advance(self._platform.name, self._clock.now() - _OVERLAP)
            return
        self._wanted.clear()
        name, began = self._platform.name, self._clock.now()
        earlier = list(self._reaching_back)
        since = min([await self._events.cursor(name) or began, *earlier])
        async for batch in self._platform.missed(since, await self._events.open_threads(name)):
            await self._store(batch)
        del self._reaching_back[: len(earlier)]
        self._caught_up = not self._wanted.is_set()
        await self._events.advance(name, began - _OVERLAP)
