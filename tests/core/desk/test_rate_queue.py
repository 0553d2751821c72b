import asyncio

import pytest

from helpkin.core.desk.rate_queue import ChannelRateQueue
from helpkin.core.ports.errors import RateLimitedError


class Channel:
    """Limited until `open` is set."""

    def __init__(self) -> None:
        self.queue, self.open = ChannelRateQueue(), False
        self.sent: list[str] = []

    def send(self, name: str, rank: int, error: Exception | None = None) -> asyncio.Task[None]:
        async def attempt() -> None:
            if not self.open:
                raise RateLimitedError(0.001)
            if error:
                raise error
            self.sent.append(name)

        return asyncio.create_task(self.queue.send_in_turn(rank, attempt))

    async def opens(self, *sending: asyncio.Task[None]) -> list[str]:
        await asyncio.sleep(0)
        self.open = True
        await asyncio.wait(sending, timeout=15)
        return self.sent


async def test_without_a_limit_posts_go_side_by_side():
    queue, all_there = ChannelRateQueue(), asyncio.Barrier(3)
    sending = (queue.send_in_turn(1, all_there.wait) for _ in range(3))
    assert sorted(await asyncio.wait_for(asyncio.gather(*sending), 15)) == [0, 1, 2]


async def test_under_a_limit_rank_decides_and_then_arrival():
    channel = Channel()
    waiting = [("nudge", 2), ("reply 1", 1), ("card 1", 0), ("reply 2", 1), ("card 2", 0)]
    order = await channel.opens(*(channel.send(*one) for one in waiting))

    assert order == ["card 1", "card 2", "reply 1", "reply 2", "nudge"]
    assert channel.queue.free


async def test_a_failed_or_cancelled_post_holds_nobody_up():
    channel = Channel()
    cancelled, failing = channel.send("cancelled", 0), channel.send("failing", 0, OSError())
    last = channel.send("last", 1)
    await asyncio.sleep(0)
    cancelled.cancel()

    assert await channel.opens(cancelled, failing, last) == ["last"]
    with pytest.raises(OSError):
        failing.result()
    assert channel.queue.free
