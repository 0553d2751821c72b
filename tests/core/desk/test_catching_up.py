import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta

import pytest

from helpkin.adapters.local import HELP, LOCAL
from helpkin.core.desk import catch_up
from helpkin.storage.events import SqlInbox
from helpkin.testing.harness import ManualClock
from tests.script import hand_off
from tests.standins.stage import until
from tests.world import JANE, OMAR, World


class Readings:
    """Notes where each catch-up began, and counts those that are done."""

    def __init__(self, world: World, logs: list[dict]) -> None:
        self.since, self.failing, self._logs = [], False, logs
        self._missed, world.chat.missed = world.chat.missed, self

    async def __call__(self, since, threads):
        self.since.append(since)
        async for batch in self._missed(since, threads):
            yield batch
        if self.failing:
            raise ConnectionError

    @property
    def ended(self) -> int:
        """The end of the reading is too early: the cursor is written after it, in a thread that a stop cancels."""
        return sum(log["event"] == "catch_up.done" for log in self._logs)


@pytest.fixture
def readings(world: World, logs: list[dict]) -> Readings:
    return Readings(world, logs)


@asynccontextmanager
async def serving(world: World) -> AsyncIterator[None]:
    """A start, and afterwards the desk is down."""
    await world.start()
    world.chat.connect(None)
    task = asyncio.create_task(world.desk.serve())
    await world.chat.ready()
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])


async def up_and_down(world: World, readings: Readings) -> None:
    before = readings.ended
    async with serving(world):
        await until(lambda: readings.ended > before, "the catch-up")
        await world.desk.idle()


async def cursor(world: World):
    return await SqlInbox(world.db).cursor(LOCAL)


async def test_nothing_from_before_the_first_start_is_read(world, readings):
    world.chat.connect(None)
    thread = await world.asks(JANE, "The dashboard is blank")
    world.clock.moment += timedelta(seconds=1)
    for _ in range(2):
        await up_and_down(world, readings)

    assert thread.posts == [] and world.model.requests == []


async def test_what_was_missed_in_channels_threads_and_dms_is_answered_once(world, readings):
    old = await world.answered()
    await up_and_down(world, readings)
    await old.says("The export page is blank as well")
    new = await world.asks(OMAR, "Reports do not load")
    await world.dm(OMAR).says("The app crashes")
    world.model.otherwise = lambda request: "Noted." if request.prompt.agent == "technical" else hand_off("technical")
    for _ in range(2):
        await up_and_down(world, readings)

    assert [place.text.count("Noted.") for place in (old, new, world.dm(OMAR))] == [1, 1, 1]


async def test_a_threads_whole_backlog_gets_one_answer(world, readings):
    await up_and_down(world, readings)
    chat = world.dm(JANE)
    for text in ("The dashboard is blank", "It began on Friday", "Only in Firefox"):
        await chat.says(text)
    world.model.will(hand_off("technical"), "Clear the cache.")
    await up_and_down(world, readings)

    assert len(chat.posts) == 1 and len(world.model.requests) == 2
    assert "Only in Firefox" in str(world.model.requests[0].history)


async def test_only_a_completed_catch_up_moves_the_cursor(world, readings):
    await up_and_down(world, readings)
    first = await cursor(world)
    await world.dm(JANE).says("Hello")
    world.clock.moment += timedelta(hours=1)
    readings.failing = True
    async with serving(world):
        await until(lambda: len(readings.since) > 2, "a second try")
        assert await cursor(world) == first
    readings.failing = False
    await up_and_down(world, readings)

    assert set(readings.since) == {first}
    assert first < await cursor(world) < world.clock.now()


async def test_the_cursor_follows_a_healthy_connection_and_not_a_dead_one(world, readings, monkeypatch):
    monkeypatch.setattr(catch_up, "_ADVANCE_SECONDS", 0.005)
    looks = []
    async with serving(world):
        await until(lambda: readings.ended, "the catch-up")
        monkeypatch.setattr(type(world.chat), "healthy", property(lambda _: looks.append(alive) or alive))
        cursors, written = [], []
        for alive in (True, False):  # noqa: B007
            await world.dm(JANE).says("Hello")
            written.append(world.clock.now())
            world.clock.moment += timedelta(hours=1)
            looks.clear()
            await until(lambda: len(looks) > 1, "the cursor's next chance")
            cursors.append(await cursor(world))

    assert cursors == [written[0]] * 2


@asynccontextmanager
async def clock_ahead(world: World, **span: float) -> AsyncIterator[None]:
    """The desk's clock jumps and is corrected, while the platform's stays right."""
    world.chat._clock = right = ManualClock()
    right.moment = world.clock.moment
    world.clock.moment += timedelta(**span)
    yield
    world.chat._clock, world.clock.moment = world.clock, right.moment


@pytest.mark.parametrize("hours_down", [0, 3])
async def test_a_clock_that_was_ahead_skips_nothing(world, readings, hours_down):
    await up_and_down(world, readings)
    await world.dm(JANE).says("Hello")
    async with clock_ahead(world, hours=2):
        await up_and_down(world, readings)
    await world.dm(OMAR).says("Hello")
    world.clock.moment += timedelta(hours=hours_down)
    await up_and_down(world, readings)

    assert [len(world.dm(person).posts) for person in (JANE, OMAR)] == [1, 1]


async def test_a_stored_cursor_that_lies_ahead_goes_back_to_the_last_message(world, readings):
    await world.dm(JANE).says("Hello")
    await SqlInbox(world.db).set_cursor(LOCAL, world.clock.now() + timedelta(days=365))
    world.chat.connect(None)
    await world.dm(OMAR).says("Hello")
    await up_and_down(world, readings)

    assert [len(world.dm(person).posts) for person in (JANE, OMAR)] == [1, 1]


async def test_a_first_start_with_the_clock_ahead_skips_nothing_and_reads_nothing_older(world, readings):
    world.chat.connect(None)
    await world.dm(JANE).says("Hello")
    world.clock.moment += timedelta(minutes=2, hours=2)
    async with serving(world):
        await until(lambda: readings.ended, "the catch-up")
        world.clock.moment -= timedelta(hours=2)
        world.chat.connect(None)
        await world.chat.write(OMAR, world.chat.dm(OMAR.id), "Hello")
        world.desk.connected(LOCAL)
        await until(lambda: readings.ended > 1, "the second catch-up")
        await world.desk.idle()

    assert [len(world.dm(person).posts) for person in (JANE, OMAR)] == [0, 1]


async def test_a_clock_that_falls_behind_does_not_take_the_cursor_along(world, readings):
    async with serving(world):
        await until(lambda: readings.ended, "the catch-up")
        first = await cursor(world)
        await world.dm(JANE).says("Hello")
        world.clock.moment -= timedelta(days=30)
        world.desk.connected(LOCAL)
        await until(lambda: readings.ended > 1, "the second catch-up")

    assert await cursor(world) == first


async def test_messages_over_a_day_old_go_to_staff_as_one_list(world, readings):
    await up_and_down(world, readings)
    threads = [await world.asks(person, "The dashboard is blank") for person in (JANE, OMAR)]
    world.clock.moment += timedelta(hours=25)
    await up_and_down(world, readings)
    await world.start()
    await world.wait(minutes=1)

    (listed,) = world.staff().posts
    assert "Jane" in listed.card.plain and "Omar" in listed.card.plain
    assert [thread.posts for thread in threads] == [[], []]


async def test_what_was_written_in_a_thread_whose_opening_got_no_reply_is_read(world, readings):
    open_thread = world.chat.open

    async def reply_lost(*arguments, again):
        thread = await open_thread(*arguments, again=again)
        if not again:
            raise ConnectionResetError
        return thread

    world.chat.open, world.chat._rooted = reply_lost, False
    async with serving(world):
        await until(lambda: readings.ended, "the catch-up")
        world.model.will(hand_off("technical"), "Clear the cache.")
        await world.view(JANE, HELP).says("The dashboard is blank")
        thread = world.private_thread(JANE)
        await thread.says("Only in Firefox", wait=False)
        world.model.will("Turn off its add-ons.")
        await world.wait(hours=1)
        await until(lambda: "add-ons" in thread.text, "the answer")

    assert world.model.saw("Only in Firefox")
