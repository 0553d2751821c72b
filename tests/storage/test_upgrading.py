"""A desk that 0.1.0 wrote, with an action in every state, is upgraded on each database and goes on.

`fixtures/more/0001.json` has what 0.1.0 exported from it, and the buttons that were left on the staff's screen.
"""

import json
import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from helpkin.core.state.cards import Button
from helpkin.core.state.desk_state import DESK_STATE_ID, DeskState
from helpkin.core.state.people import Address, Link
from helpkin.shop import Invoice
from helpkin.storage import reading, schema
from helpkin.storage.database import Database
from helpkin.testing.harness import SAM
from tests.bots.command import SHOP, helpkin, write
from tests.records import all_records
from tests.standins.postgres import cluster
from tests.world import World

__all__ = ["helpkin"]

KEPT = Path(__file__).with_name("fixtures") / "more" / "0001.sql"
THEN = json.loads(KEPT.with_suffix(".json").read_text(encoding="utf-8"))


@pytest.fixture(params=["sqlite", "postgres"])
def old_url(request, tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "old.db")) as file:
        file.executescript(KEPT.read_text(encoding="utf-8"))
    if request.param == "sqlite":
        yield Database.url_of(path)
    else:
        with cluster().database(migrated=False) as url:
            copy_in_the_old_format(Database.url_of(path), url)
            yield url


def copy_in_the_old_format(source, target):
    with Database(source) as old, Database(target) as new, old.engine.connect() as rows, new.engine.begin() as into:
        config = Config(attributes={"connection": into})
        config.set_main_option("script_location", str(schema.MIGRATIONS))
        command.upgrade(config, "0001")
        into.exec_driver_sql("SET timezone = 'UTC'")
        (tables := sa.MetaData()).reflect(into, only=lambda name, _: name != "alembic_version")
        for table in tables.sorted_tables:
            if found := rows.execute(table.select()).mappings().all():
                into.execute(table.insert(), found)
            if (serial := table.autoincrement_column) is not None:
                into.execute(sa.select(sa.func.setval(f"{table.name}_{serial.name}_seq", sa.func.max(serial))))


def test_its_exports_are_what_they_were(helpkin, tmp_path, monkeypatch, old_url):
    write(tmp_path, {"helpkin.toml": SHOP})
    monkeypatch.setenv("DATABASE_URL", old_url)

    for what, rows in THEN["exports"].items():
        assert list(map(json.loads, helpkin("export", what).out.splitlines())) == rows


async def test_it_goes_on_where_it_stopped(tmp_path, old_url):
    world = World(tmp_path)
    world.db.close()
    world.db, world.chat.owners = Database.open(old_url), dict(THEN["owners"])
    world.clock.moment = datetime.fromisoformat(THEN["now"])

    def states():
        return [action.state for action in world.actions]

    async with world:
        assert states() == [
            *("expired", "done", "declined", "denied", "submitted", "unknown", "awaiting_task", "failed", "running")
        ]
        assert reading.find(world.db, Link, "local:omar").customer_id == "CUS-1002"
        assert reading.find(world.db, DeskState, DESK_STATE_ID).blocked == ["local:kim"]

        await world.wait(minutes=2)
        for left in THEN["buttons"].values():
            await world.chat.click(SAM, Address.model_validate(left["at"]), Button.model_validate(left["button"]))
            await world.desk.idle()

        unknown, task, _, answer_was_lost, from_a_client = world.actions[5:]
        assert (unknown.state, task.claimed_by, from_a_client.state) == ("done", SAM, "awaiting_staff")
        refunded = {invoice.id: invoice.refunded.minor for invoice in all_records(world.db, Invoice, sample=True)}
        assert (answer_was_lost.state, refunded["INV-9"]) == ("done", 10_00)
        assert reading.parked(world.db) == []
