import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager

import pytest
from structlog.testing import capture_logs

from helpkin.core.ports.errors import SetupError
from helpkin.core.ports.store import ConflictError, Peers
from helpkin.core.state.changes import Reservation
from helpkin.core.state.events import TimerDue
from helpkin.storage.database import Database
from helpkin.storage.leader import LeadershipLostError, leadership
from helpkin.storage.peers import peers
from tests.standins.postgres import cluster
from tests.storage.bench import DAY, NOW, Bench, post


@pytest.fixture
def pair(postgres_url: str) -> Iterator[tuple[Database, Database]]:
    with Database.open(postgres_url) as one, Database.open(postgres_url) as other:
        yield one, other


@asynccontextmanager
async def listening(db: Database) -> AsyncIterator[asyncio.Queue[str]]:
    heard = asyncio.Queue[str]()
    task = asyncio.create_task(peers(db).listen(heard.put_nowait, heard.put_nowait))
    try:
        async with asyncio.timeout(60):
            yield heard
    finally:
        task.cancel()
        await asyncio.wait([task])


async def is_free(asking: Peers, conversation: str) -> bool:
    async with asking.hold(conversation) as held:
        return held


async def test_on_sqlite_one_process_leads_and_holds_everything(sqlite_url: str) -> None:
    with Database.open(sqlite_url) as one, Database.open(sqlite_url) as other:
        async with leadership(one), peers(one).hold("C-1") as held:
            with pytest.raises(SetupError, match="Another `helpkin run`"):
                await leadership(other).__aenter__()
        async with leadership(other):
            assert held


async def test_one_process_holds_a_conversation_at_a_time(pair: tuple[Database, Database]) -> None:
    one, other = map(peers, pair)
    async with one.hold("C-1") as held:
        assert (held, await is_free(other, "C-1"), await is_free(other, "C-2")) == (True, False, True)
    assert await is_free(other, "C-1")


async def test_a_cancelled_task_leaves_no_lock(pair: tuple[Database, Database]) -> None:
    one, other = map(peers, pair)
    for turns in range(1, 12):
        task = asyncio.create_task(is_free(one, "C-1"))
        for _ in range(turns):
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])
        await is_free(one, "C-2")
        assert await is_free(other, "C-1")


async def test_a_listener_hears_what_others_committed(pair: tuple[Database, Database]) -> None:
    ours, theirs = map(Bench, pair)
    await theirs.say(to="before")
    await theirs.step(of="earlier", effects=[post()])
    async with listening(ours.db) as heard:
        assert [await heard.get() for _ in range(2)] == ["before", "earlier/customer"]
        await ours.say(to="C-1")
        snapshot = await theirs.begin()
        with pytest.raises(ConflictError):
            await theirs.commit(
                snapshot, effects=[post(side="staff")], reservations=[Reservation("key", "owner", most=0)]
            )
        timers = [
            ("far", TimerDue(name="silence", ref="", when=NOW + DAY)),
            ("near", TimerDue(name="silence", ref="", when=NOW)),
        ]
        await theirs.commit(snapshot, effects=[post()], timers=timers)
        await theirs.say(to="C-2")
        assert [await heard.get() for _ in range(3)] == ["C-1/customer", "near", "C-2"]


async def test_a_standby_leads_once_the_leader_stops(pair: tuple[Database, Database]) -> None:
    order = []

    async def stand_by() -> None:
        async with leadership(pair[1]):
            order.append("standby")

    async with asyncio.timeout(60):
        with capture_logs() as logs:
            async with leadership(pair[0]):
                standby = asyncio.create_task(stand_by())
                await until(lambda: bool(logs))
                order.append("leader")
        await standby
    assert order == ["leader", "standby"]


async def test_the_leaders_own_errors_pass_through(pair: tuple[Database, Database]) -> None:
    with pytest.raises(TimeoutError):
        async with leadership(pair[0]):
            raise TimeoutError


async def test_a_server_restart_stops_the_leader_and_everything_else_carries_on(
    pair: tuple[Database, Database],
) -> None:
    ours, theirs = map(Bench, pair)
    holder, asker = map(peers, pair)
    await theirs.say(to="C-1")
    async with listening(ours.db) as heard, holder.hold("C-1"):
        assert (await heard.get(), await is_free(asker, "C-1")) == ("C-1", False)
        await theirs.commit(await theirs.begin())
        with pytest.raises(LeadershipLostError):
            async with leadership(ours.db):
                restarting = asyncio.get_running_loop().run_in_executor(None, cluster().restart)
                await asyncio.Event().wait()
        await restarting

        await theirs.say(to="C-2")
        assert await heard.get() == "C-2"
        assert await is_free(asker, "C-1")
    assert await is_free(holder, "C-1")


async def until(condition: Callable[[], bool]) -> None:
    for _ in iter(condition, True):
        await asyncio.sleep(0.005)
