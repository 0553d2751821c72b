"""Bringing a database up to date."""

import secrets
import sqlite3
import threading
from contextlib import closing, nullcontext
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import inspect, text

from helpkin.core.ports.errors import SetupError
from helpkin.core.state.conversation import DESK, Conversation
from helpkin.core.state.people import Person
from helpkin.storage import engines, entities, tables
from helpkin.storage.transaction import Transaction

if TYPE_CHECKING:
    from alembic.config import Config

    from helpkin.storage.database import Database

MIGRATIONS = Path(__file__).with_name("migrations")
# Alembic keeps its connection in a global.
_ALEMBIC = threading.Lock()


def is_outdated(db: Database) -> bool:
    """Return whether the database has tables in another version's format."""
    with db.transaction("read") as tx:
        return _revision(tx) not in (None, tables.REVISION)


def migrate(db: Database) -> None:
    with db.transaction("read") as tx:
        if _revision(tx) == tables.REVISION:
            return
    with db.transaction() as tx:
        tx.lock(["schema"])
        # Another process may have got here first.
        if (found := _revision(tx)) != tables.REVISION:
            _upgrade(db, tx, found)


def alembic_config(tx: Transaction) -> Config:
    from alembic.config import Config

    config = Config(attributes={"connection": tx.connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


def copy_file(source: Path, target: Path) -> None:
    """Make a consistent copy of a SQLite database that is in use."""
    engines.create_private(target)
    with closing(sqlite3.connect(source, timeout=engines.BUSY_SECONDS)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new)


def _revision(tx: Transaction) -> str | None:
    if not inspect(tx.connection).has_table("alembic_version"):
        return None
    revision: str | None = tx.connection.scalar(text("SELECT version_num FROM alembic_version"))
    return revision


def _upgrade(db: Database, tx: Transaction, found: str | None) -> None:
    from alembic import command
    from alembic.script import ScriptDirectory

    from helpkin.storage.leader import stopped

    config = alembic_config(tx)
    if found and found not in {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}:
        raise SetupError(
            f"The database {db} was written by a newer helpkin (its revision is {found}). "
            "Upgrade helpkin, or restore a backup made by this version."
        )
    # An older desk that went on writing could not start again, and the copy would lack what it wrote.
    advice = "It is an older version, so stop it before this one upgrades the database."
    with _ALEMBIC, stopped(db, advice) if found else nullcontext():
        if found and db.path:
            copy_file(db.path, db.path.with_name(f"{db.path.name}.before-{tables.REVISION}"))
        command.upgrade(config, "head")
    if not found:
        _seed_new_database(tx)


def _seed_new_database(tx: Transaction) -> None:
    now, nobody = datetime.now(UTC), Person(platform=DESK, id=DESK, name="helpkin")
    tx.set_fact("hash_key", secrets.token_hex(32))
    entities.save(tx, Conversation(id=DESK, person=nobody, opened_at=now, active_at=now))
