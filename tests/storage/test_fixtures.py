"""A desk made by each earlier version opens whole, and goes on."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from helpkin.core.state.cards import Button
from helpkin.core.state.people import Address
from helpkin.storage import reading
from helpkin.storage.database import Database
from helpkin.storage.tables import REVISION
from helpkin.testing.harness import SAM
from tests.world import MEMBER, World

FIXTURES = Path(__file__).with_name("fixtures")


def test_this_version_has_left_a_fixture() -> None:
    assert (FIXTURES / f"{REVISION}.sql").exists(), "Run `python -m tests.storage.fixtures.make`."


@pytest.mark.parametrize("kept", sorted(FIXTURES.glob("*.sql")), ids=lambda path: path.stem)
async def test_an_earlier_desk_goes_on_where_it_stopped(kept: Path, tmp_path: Path) -> None:
    world, screens = World(tmp_path), json.loads(kept.with_suffix(".json").read_text(encoding="utf-8"))
    world.db.close()
    (path := tmp_path / "helpkin.db").unlink()
    with closing(sqlite3.connect(path)) as file:
        file.executescript(kept.read_text(encoding="utf-8"))
    world.db, world.chat.owners = Database.open(Database.url_of(path)), screens["owners"]

    async with world:
        journals = [journal for _, journal in reading.all_conversations(world.db)]
        assert len(journals) == 6 and all(journals)
        assert len(world.refunds("waiting")) == 2
        await world.wait(hours=1)
        assert "This reply was still in the outbox." in world.public

        for label, person in (("Confirm", MEMBER), ("Approve", SAM), ("Resolve", SAM)):
            left = screens["buttons"][label]
            at, button = Address.model_validate(left["at"]), Button.model_validate(left["button"])
            if await world.chat.click(person, at, button):
                await world.chat.fill(person, at, button, {})
            await world.desk.idle()
        assert world.refunds() == [("INV-1002", "49.99"), ("INV-1003", "240.00")]
        assert "The team has resolved ticket" in world.public

        await world.wait(hours=24)
        assert "Do you still need help" in world.public
        assert reading.parked(world.db) == []
