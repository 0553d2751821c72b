"""When a channel's rate limit binds, its threads take turns, the most pressing first."""

import asyncio
import heapq
import itertools
from collections.abc import Awaitable, Callable
from typing import TypeVar

from helpkin.core.ports.errors import RateLimitedError

T = TypeVar("T")
_LEAST_PAUSE = 0.01


class ChannelRateQueue:
    """For one channel. While nothing is limited, everything goes straight through."""

    def __init__(self) -> None:
        self._line: list[tuple[int, int, asyncio.Event]] = []
        self._numbers = itertools.count()
        self._opens_at = 0.0
        self._busy = False

    @property
    def free(self) -> bool:
        return not self._line and not self._busy

    async def send_in_turn(self, rank: int, send: Callable[[], Awaitable[T]]) -> T:
        number, tried = next(self._numbers), False
        while True:
            try:
                return await (send() if self.free and not tried else self._in_turn(rank, number, send))
            except RateLimitedError as limited:
                tried = True
                pause = max(limited.seconds, _LEAST_PAUSE)
                self._opens_at = max(self._opens_at, asyncio.get_running_loop().time() + pause)

    async def _in_turn(self, rank: int, number: int, send: Callable[[], Awaitable[T]]) -> T:
        place = (rank, number, asyncio.Event())
        heapq.heappush(self._line, place)
        try:
            while True:
                if self._busy or self._line[0] is not place:
                    place[2].clear()
                    await place[2].wait()
                elif (wait := self._opens_at - asyncio.get_running_loop().time()) > 0:
                    await asyncio.sleep(wait)
                else:
                    return await self._alone(send)
        finally:
            self._line.remove(place)
            heapq.heapify(self._line)
            if self._line:
                self._line[0][2].set()

    async def _alone(self, send: Callable[[], Awaitable[T]]) -> T:
        self._busy = True
        try:
            return await send()
        finally:
            self._busy = False
