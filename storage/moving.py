"""Copying a whole desk from one database into another."""

from itertools import islice

from sqlalchemy import Table, delete, func, insert, select

from helpkin.core.ports.errors import SetupError
from helpkin.core.state.conversation import DESK
from helpkin.storage import tables
from helpkin.storage.database import Database
from helpkin.storage.leader import stopped
from helpkin.storage.transaction import Tx

_BATCH = 500


def move(source: Database, target: Database) -> dict[str, int]:
    """Copy a stopped desk into an empty database, and leave the source as it was. Returns the rows by table."""
    if source.engine.url == target.engine.url:
        raise SetupError(f"The desk is in {target} already. Name another database to move it to.")
    # Whatever a running desk did after the copy would be done a second time from the target.
    with stopped(source), stopped(target):
        return copy_rows(source, target)


def copy_rows(source: Database, target: Database) -> dict[str, int]:
    """All of one moment's rows, or none."""
    with source.transaction("snapshot") as old, target.transaction() as new:
        new.lock(["schema"])
        if not all(_is_as_made(new, table) for table in tables.metadata.sorted_tables):
            raise SetupError(f"The database {target} holds a desk already. Name an empty one.")
        counts = {table.name: _copy(old, new, table) for table in tables.metadata.sorted_tables}
    target.shared.hash_key = None
    return counts


def _is_as_made(tx: Tx, table: Table) -> bool:
    given = {
        tables.conversations: [tables.conversations.c.id != DESK],
        tables.facts: [tables.facts.c.name != "hash_key"],
    }
    return not tx.rows(select(table).where(*given.get(table, [])).limit(1))


def _copy(old: Tx, new: Tx, table: Table) -> int:
    new.run(delete(table))
    rows, count = old.stream(select(table)), 0
    # A file may be 10 MB.
    while batch := [row._asdict() for row in islice(rows, 1 if table is tables.files else _BATCH)]:
        new.each(insert(table), batch)
        count += len(batch)
    if new.postgres and (serial := table.autoincrement_column) is not None:
        new.run(select(func.setval(func.pg_get_serial_sequence(table.name, serial.name), func.max(serial))))
    return count
