"""Queue a channel's posts by rank while the channel is rate limited."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable

from helpkin.core.ports.errors import RateLimitedError

_LEAST_PAUSE = 0.01


class ChannelRateQueue:
    """One channel's queue. While the channel is not limited, sends run at once and concurrently."""

    def __init__(self) -> None:
        self._waiting: dict[tuple[int, int], asyncio.Event] = {}
        """The event that wakes each sender, by its rank and order of arrival."""
        self._numbers = itertools.count()
        self._opens_at = 0.0
        self._sending = asyncio.Lock()

    @property
    def free(self) -> bool:
        return not self._waiting

    async def send_in_turn[T](self, rank: int, send: Callable[[], Awaitable[T]]) -> T:
        """Call `send`, and retry it while it is rate limited. The lowest rank goes first."""
        number, tried = next(self._numbers), False
        while True:
            try:
                return await (send() if self.free and not tried else self._wait_and_send((rank, number), send))
            except RateLimitedError as limited:
                tried = True
                pause = max(limited.seconds, _LEAST_PAUSE)
                self._opens_at = max(self._opens_at, asyncio.get_running_loop().time() + pause)

    async def _wait_and_send[T](self, position: tuple[int, int], send: Callable[[], Awaitable[T]]) -> T:
        wake = self._waiting[position] = asyncio.Event()
        try:
            while True:
                if self._sending.locked() or position != min(self._waiting):
                    wake.clear()
                    await wake.wait()
                elif (wait := self._opens_at - asyncio.get_running_loop().time()) > 0:
                    await asyncio.sleep(wait)
                else:
                    async with self._sending:
                        return await send()
        finally:
            del self._waiting[position]
            if self._waiting:
                self._waiting[min(self._waiting)].set()
