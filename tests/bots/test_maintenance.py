import pytest

from helpkin.core.state.action import Action
from helpkin.storage import entities, reading
from helpkin.storage.database import Database
from helpkin.storage.leader import stopped
from tests.bots.command import SHOP, write
from tests.bots.test_export import desk_with_a_case
from tests.bots.test_import_records import database


@pytest.fixture
def desk(tmp_path):
    return desk_with_a_case(tmp_path)


def tickets(db):
    return [ticket.id for ticket in reading.all_tickets(db)]


def test_a_person_is_forgotten_once_their_actions_are_settled(helpkin, desk):
    unsettled = helpkin("forget", "slack:U1")
    with database(desk) as db:
        assert unsettled.status == 1 and "A-TWO is unknown" in unsettled.err and tickets(db) == ["T-ABC"]
        action = reading.find(db, Action, "A-TWO")
        with db.transaction() as tx:
            entities.save(tx, action.model_copy(update={"state": "failed"}))

        erased, again = helpkin("forget", "slack:U1"), helpkin("forget", "slack:U1")

        assert erased.status == 0 and tickets(db) == []
    assert "1 conversation, 1 ticket" in erased.out and "2 actions" in erased.out
    assert again.status == 1 and "stranger" in again.err


def test_a_backup_is_restored_only_into_an_empty_desk(helpkin, desk):
    other = write(desk / "other", {"helpkin.toml": SHOP})

    assert helpkin("backup", "copy.db").status == 0
    restored = helpkin("--desk", other, "restore", "copy.db")

    assert restored.status == 0 and "1 conversation, 1 ticket, 2 actions" in restored.out
    with database(other) as db:
        assert tickets(db) == ["T-ABC"]
    for command, file, why in (
        ("backup", "copy.db", "exists already"),
        ("restore", "copy.db", "holds a desk already"),
        ("restore", "helpkin.toml", "not a helpkin backup"),
    ):
        refused = helpkin(command, file)
        assert refused.status == 2 and why in refused.err


def test_only_a_stopped_desk_moves(helpkin, desk):
    nowhere = helpkin("move")
    write(desk, {".env": "DATABASE_URL=sqlite:///new.db"})
    with database(desk) as db, stopped(db):
        running = helpkin("move")

    moved = helpkin("move")

    assert (nowhere.status, running.status, moved.status) == (2, 2, 0)
    assert "Set DATABASE_URL" in nowhere.err and "Stop it first" in running.err and "Delete it" in moved.out
    with Database.open("sqlite:///new.db") as db:
        assert tickets(db) == ["T-ABC"]


@pytest.mark.parametrize("command", [("forget", "jane@example.com"), ("backup", "copy.db")])
def test_a_missing_database_is_not_made(helpkin, tmp_path, command):
    result = helpkin("--desk", write(tmp_path, {"helpkin.toml": SHOP}), *command)

    assert result.status == 1 and "no database" in result.err
    assert [path.name for path in tmp_path.iterdir()] == ["helpkin.toml"]
