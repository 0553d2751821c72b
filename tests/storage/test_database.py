import asyncio
import shutil
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import column, create_engine, event, select, table, text
from sqlmodel import Field, SQLModel
from sqlmodel.main import default_registry

from helpkin.core.ports.errors import SetupError
from helpkin.core.state.changes import Reservation
from helpkin.core.state.events import TimerDue
from helpkin.core.state.journal import StaffNote
from helpkin.storage import reading, schema, tables
from helpkin.storage.backup import backup, restore
from helpkin.storage.database import Database, DatabaseDownError
from helpkin.storage.leader import stopped
from tests.standins.postgres import cluster
from tests.storage.bench import ACCOUNT, DAY, HELP, JANE, NOW, Bench, action, matter, post, thread, ticket

NEXT_MIGRATION = """
from alembic import op
revision, down_revision = "9999", "{}"
def upgrade():
    op.execute("DELETE FROM facts")
    {}
"""


def test_the_migrations_make_the_tables(db: Database) -> None:
    with db.transaction("read") as tx:
        assert compare_metadata(MigrationContext.configure(tx.connection), tables.metadata) == []
        assert ScriptDirectory.from_config(schema.alembic_config(tx)).get_heads() == [tables.REVISION]


def test_the_migrations_make_the_same_partial_indexes(sqlite_url: str) -> None:
    indexes = text("SELECT sql FROM sqlite_master WHERE type = 'index' AND sql IS NOT NULL")
    with Database.open(sqlite_url) as db, create_engine("sqlite://").connect() as declared:
        tables.metadata.create_all(declared)
        assert set(db.stream(indexes)) == set(declared.scalars(indexes))


def test_a_current_database_opens_without_alembic_or_the_postgres_driver(sqlite_url: str) -> None:
    script = (
        "import sys; from helpkin.storage.database import Database; from helpkin.storage import leader, peers\n"
        "Database.open(sys.argv[1]).close(); print({'alembic', 'psycopg'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, sqlite_url], text=True) == "set()\n"


def test_several_may_open_a_new_database_at_once(tmp_path: Path) -> None:
    def hash_in(url: str) -> str:
        with Database.open(url) as db, db.transaction("read") as tx:
            return tx.hashed("x")

    with cluster().database(migrated=False) as postgres, ThreadPoolExecutor(3) as threads:
        urls = (Database.url_of(tmp_path / "odd ?#%40 name.db"), postgres.replace("postgresql:", "postgres:"))
        one, other = ({*threads.map(hash_in, [url] * 3)} for url in urls)
    assert len(one) == len(other) == 1
    assert one != other
    assert [path.name for path in tmp_path.iterdir()] == ["odd ?#%40 name.db"]


def test_a_newer_database_is_refused(sqlite_url: str) -> None:
    with Database.open(sqlite_url) as db, db.transaction() as tx:
        tx.run(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(SetupError, match="newer helpkin"):
        Database.open(sqlite_url)


@pytest.mark.parametrize("fails", [False, True])
def test_a_migration_runs_whole_or_not_at_all_after_a_backup(
    sqlite_url: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch, fails: bool
) -> None:
    migrations = shutil.copytree(schema.MIGRATIONS, tmp_path / "migrations")
    last_line = "op.execute('SELECT no_such_column')" if fails else ""
    (migrations / "versions" / "next.py").write_text(NEXT_MIGRATION.format(tables.REVISION, last_line))
    monkeypatch.setattr(schema, "MIGRATIONS", migrations)
    monkeypatch.setattr(tables, "REVISION", "9999")
    with pytest.raises(SetupError) if fails else nullcontext():
        Database.open(sqlite_url).close()

    for name, facts in (("helpkin.db", int(fails)), ("helpkin.db.before-9999", 1)):
        with closing(sqlite3.connect(tmp_path / name)) as file:
            assert file.execute("SELECT count(*) FROM facts").fetchone() == (facts,)


def test_a_database_is_not_upgraded_under_an_older_desk_or_by_a_look(
    sqlite_url: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    migrations = shutil.copytree(schema.MIGRATIONS, tmp_path / "migrations")
    (migrations / "versions" / "next.py").write_text(NEXT_MIGRATION.format(tables.REVISION, ""))
    with Database.open(sqlite_url) as old, stopped(old):
        monkeypatch.setattr(schema, "MIGRATIONS", migrations)
        monkeypatch.setattr(tables, "REVISION", "9999")
        with pytest.raises(SetupError, match="older version, so stop it"):
            Database.open(sqlite_url)

    with Database.open(sqlite_url, upgrade=False) as looked_at:
        assert looked_at.outdated and schema.is_outdated(looked_at)
    assert not list(tmp_path.glob("*.before-*"))


def test_what_cannot_be_opened_is_explained_without_the_password(tmp_path: Path) -> None:
    (tmp_path / "notes.txt").write_text("These are notes, not a database." * 9)
    for url, advice in {
        "mysql://me:hunter2@/desk": "Set DATABASE_URL",
        "hunter2": "Set DATABASE_URL",
        f"postgresql://me:hunter2@/desk?host={tmp_path}": "Cannot open the database desk",
        f"sqlite:///{tmp_path}/missing/helpkin.db": "Choose a folder",
        f"sqlite:///{tmp_path}/notes.txt": "not a database",
    }.items():
        with pytest.raises(SetupError, match=advice) as refusal:
            Database.open(url)
        assert "hunter2" not in str(refusal.value)


def test_an_outage_is_told_from_a_mistake(tmp_path: Path) -> None:
    with cluster().database() as url:
        for wrong in (
            url.replace("helpkin@", "me:wrong@"),
            url.replace("helpkin@", "me@"),
            url.replace("/desk", "/no"),
        ):
            with pytest.raises(SetupError, match="Check DATABASE_URL") as refusal:
                Database.open(wrong)
            assert refusal.type is SetupError
    with pytest.raises(DatabaseDownError):
        Database.open(f"postgresql://me@/desk?host={tmp_path}")


def test_the_first_transaction_after_a_server_restart_works() -> None:
    with cluster().database() as url, Database.open(url) as db:
        cluster().restart()
        with db.transaction() as tx:
            assert tx.fact("hash_key")


async def test_sqlite_is_private_and_only_the_count_of_attempts_skips_the_disk(sqlite_url: str) -> None:
    with Database.open(sqlite_url) as db:
        synchronous = select(column("synchronous")).select_from(table("pragma_synchronous"))
        assert [
            await db.call(lambda tx: tx.connection.scalar(synchronous), mode)
            for mode in ("write_without_fsync", "write") * 2
        ] == [1, 2] * 2
        modes = {path.name: path.stat().st_mode & 0o777 for path in db.path.parent.iterdir()}
    assert modes == {"helpkin.db": 0o600, "helpkin.db-wal": 0o600, "helpkin.db-shm": 0o600}


async def test_a_read_does_not_wait_behind_a_write_that_waits_for_sqlites_lock(sqlite_url: str) -> None:
    with Database.open(sqlite_url) as db:
        with db.transaction():
            writes = [asyncio.create_task(db.write(lambda tx: tx.set_fact("late", "yes"))) for _ in range(10)]
            await asyncio.sleep(0)
            async with asyncio.timeout(10):
                assert await db.read(lambda tx: tx.fact("late")) is None
            assert not any(write.done() for write in writes)
        await asyncio.gather(*writes)


async def test_no_query_runs_on_the_event_loop(bench: Bench) -> None:
    threads = set()
    event.listen(bench.db.engine, "before_cursor_execute", lambda *_: threads.add(threading.current_thread()))
    await bench.step(effects=[post()])
    await bench.outbox.due(NOW)
    assert threads and threading.current_thread() not in threads


async def test_an_extensions_tables_neither_collide_with_ours_nor_get_into_backups(
    db: Database, tmp_path: Path
) -> None:
    class TicketRow(SQLModel, table=True):
        __tablename__ = "tickets"
        seat: str = Field(primary_key=True)

    class Venue(SQLModel, table=True):
        name: str = Field(primary_key=True)

    try:
        await Bench(db).step(ticket())
        backup(db, tmp_path / "backup.db")
        with Database.open("sqlite://") as restored:
            assert restore(tmp_path / "backup.db", restored).keys() == tables.metadata.tables.keys() - {"venue"}
            assert list(reading.all_tickets(restored)) == [ticket(version=1)]
        assert SQLModel.metadata.tables.keys() == {"tickets", "venue"}
    finally:
        default_registry.dispose()
        SQLModel.metadata.clear()


async def test_a_database_without_a_file_leaves_nothing_behind() -> None:
    with Database.open("sqlite://") as db:
        await Bench(db).step()
    assert not db.path.parent.exists()


async def test_no_call_does_more_work_as_the_history_grows(sqlite_url: str) -> None:
    async def work_of_a_conversation(bench: Bench, name: str) -> int:
        instructions.clear()
        person, of = JANE.model_copy(update={"id": name}), {"conversation": name}
        key = await bench.say(to=name, person=person)
        await bench.commit(
            await bench.begin(name),
            matter(name, **of, ticket=name, escalated_at=NOW, staff_replied_at=NOW),
            ticket(name, **of, person=person.key),
            action(name, **of, customer=ACCOUNT.model_copy(update={"id": name})),
            entries={0: StaffNote(at=NOW, text="x")},
            effects=[post(to=name)],
            timers=[(name, TimerDue(name="silence", ref="", when=NOW + DAY))],
            reservations=[Reservation("spend", name, since=NOW)],
        )
        await bench.store.settle(name, 2)
        await bench.step(of=name, sets={"closed": True}, withdraws_replies=True, interruptible_at=1, releases={"none"})
        await bench.outbox.mark_posts_in_doubt(NOW)
        (lane,) = await bench.outbox.due(NOW)
        await bench.outbox.finish(await bench.outbox.next(lane, NOW), NOW, address=HELP)
        for question in (
            *(bench.events.in_thread(thread(name)), bench.events.latest_open(person.key, HELP)),
            *(bench.events.conversation_of(key), bench.events.due(NOW), bench.events.open_threads("slack")),
            *(bench.store.actions_of(name), bench.store.tickets_of(person.key, name, NOW)),
            *(bench.store.waiting_for_staff(), bench.store.recent_waits()),
        ):
            await question
        return len(instructions)

    instructions: list[int] = []
    with Database(sqlite_url) as db:
        event.listen(db.engine, "connect", lambda file, _: file.set_progress_handler(lambda: instructions.append(1), 1))
        work = [await work_of_a_conversation(Bench(db), f"C-{number}") for number in range(45)]
    # A scan would take at least one more of SQLite's instructions for each row.
    assert work[-1] - work[-21] < 20
