"""Checking that the database takes writes. It still answers reads with a full disk, a held lock or as a replica."""

import asyncio
import time
from datetime import UTC, datetime

from sqlalchemy import text

from helpkin.storage import tables
from helpkin.storage.database import Database

LOCK_MILLISECONDS = 4000
REMEMBERED_SECONDS = 60
# The lock that any write takes, so it waits for just what would hold up the desk.
_LOCK_TABLES = text(f"LOCK TABLE {', '.join(tables.metadata.tables)} IN ROW EXCLUSIVE MODE")


class WriteRefusedError(Exception):
    """The database refused the desk's latest write."""


async def check(db: Database) -> None:
    """Commit a small write, and raise if that or the desk's own latest write failed."""
    await asyncio.to_thread(try_write, db)
    # A nearly full disk has room for the row above, and not for a whole step.
    if db.write_refused_at is not None and time.monotonic() - db.write_refused_at < REMEMBERED_SECONDS:
        raise WriteRefusedError


def try_write(db: Database) -> None:
    # Begun as a read, since a write would wait for SQLite's lock before the wait could be shortened.
    with db.transaction("read") as tx:
        if tx.postgres:
            tx.run(text(f"SET LOCAL lock_timeout = {LOCK_MILLISECONDS}"))
            tx.run(_LOCK_TABLES)
        else:
            tx.run(text(f"PRAGMA busy_timeout={LOCK_MILLISECONDS}"))
            # Closed afterwards, so that nothing else gets a connection with so little patience.
            tx.connection.detach()
        tx.set_fact("health_checked_at", datetime.now(UTC).isoformat())
