import asyncio
from pathlib import Path

import pytest

from helpkin.core.ports.errors import SetupError
from helpkin.core.state.changes import Reservation
from helpkin.core.state.events import TimerDue
from helpkin.core.state.files import File
from helpkin.core.state.journal import StaffNote
from helpkin.storage import reading
from helpkin.storage.backup import backup, restore
from helpkin.storage.database import Database
from helpkin.storage.leader import leadership
from helpkin.storage.moving import move
from tests.records import load_sample
from tests.standins.postgres import cluster
from tests.storage.bench import ACCOUNT, DAY, NOW, Bench, action, everything, matter, post, ticket


async def fill(bench: Bench) -> None:
    await load_sample(bench.db, NOW.date())
    await bench.step(
        *(matter(ticket="T-1"), ticket(), action()),
        entries={0: StaffNote(at=NOW, text="é\0")},
        files=[File(id="F-1", name="a.png", media_type="image/png", data=b"\0\xff")],
        effects=[post("1")],
        timers=[("C-1", TimerDue(name="silence", ref="", when=NOW + DAY))],
        reservations=[Reservation("key", "A-1")],
    )


async def assert_it_carries_on(bench: Bench) -> None:
    await bench.step(matter("M-2"), ticket("T-2"), action("A-2"), effects=[post("2")])
    assert [one.id for one in await bench.store.actions_of(ACCOUNT.id)] == ["A-1", "A-2"]
    assert await bench.store.reserve([Reservation("key", "A-2", most=1)], NOW) is None
    assert (await bench.outbox.next("C-1/customer", NOW)).effect.card.text == "1"


async def test_a_desk_moves_to_postgres_and_carries_on(sqlite_url: str) -> None:
    with Database.open(sqlite_url) as source, cluster().database() as url, Database.open(url) as target:
        await fill(Bench(source))
        assert await Bench(target).store.actions_of(ACCOUNT.id) == []
        for running in (source, target):
            async with leadership(running):
                with pytest.raises(SetupError, match="Stop it first"):
                    move(source, target)

        assert move(source, target)["actions"] == 1
        assert everything(target) == everything(source)
        await assert_it_carries_on(Bench(target))
        with pytest.raises(SetupError, match="holds a desk already"):
            move(source, target)


async def test_a_backup_restores_the_whole_desk(bench: Bench, tmp_path: Path) -> None:
    await fill(bench)
    path = tmp_path / "backups" / "monday.db"
    path.parent.mkdir()
    backup(bench.db, path)
    with Database.open("sqlite://") as restored:
        restore(path, restored)
        assert everything(restored) == everything(bench.db)
        await assert_it_carries_on(Bench(restored))
    assert [(file.name, file.stat().st_mode & 0o777) for file in path.parent.iterdir()] == [("monday.db", 0o600)]


async def test_a_backup_of_a_busy_desk_holds_whole_steps(bench: Bench, tmp_path: Path) -> None:
    await bench.step(action("first"), ticket("first"))
    copying = asyncio.create_task(asyncio.to_thread(backup, bench.db, tmp_path / "busy.db"))
    for number, _ in enumerate(iter(copying.done, True)):
        await bench.step(action(str(number)), ticket(str(number)))
    await copying
    with Database.open(Database.url_of(tmp_path / "busy.db")) as copy:
        assert [one.id for one in reading.all_actions(copy)] == [one.id for one in reading.all_tickets(copy)] != []


def test_a_wrong_path_is_explained_and_nothing_is_overwritten(sqlite_url: str, tmp_path: Path) -> None:
    (tmp_path / "notes.txt").write_text("notes")
    with Database.open(sqlite_url) as db:
        for path, why in ((db.path, "exists already"), (tmp_path / "missing" / "a.db", "Cannot write")):
            with pytest.raises(SetupError, match=why):
                backup(db, path)
        for name in ("notes.txt", "missing.db"):
            with pytest.raises(SetupError, match="not a helpkin backup"):
                restore(tmp_path / name, db)
        with pytest.raises(SetupError, match="another database"):
            move(db, db)
    assert not (tmp_path / "missing.db").exists()
