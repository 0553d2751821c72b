"""Copying a whole desk from one database into another."""

from itertools import islice
from typing import Any

from sqlalchemy import Table, delete, func, insert, select, true

from helpkin.core.ports.errors import SetupError
from helpkin.core.state.conversation import DESK
from helpkin.storage.database import Database
from helpkin.storage.leader import stopped
from helpkin.storage.tables import ConversationRow, FactRow, FileRow, metadata, table_of
from helpkin.storage.transaction import Transaction

_BATCH = 500


def move(source: Database, target: Database) -> dict[str, int]:
    """Copy a stopped desk into an empty database, and leave the source as it was. Returns the rows by table."""
    if source.engine.url == target.engine.url:
        raise SetupError(f"The desk is in {target} already. Name another database to move it to.")
    # Whatever a running desk did after the copy would be done a second time from the target.
    with stopped(source), stopped(target):
        return copy_rows(source, target)


def copy_rows(source: Database, target: Database) -> dict[str, int]:
    """Copy one snapshot of the source in one transaction."""
    with source.transaction("snapshot") as old, target.transaction() as new:
        new.lock(["schema"])
        if not all(_is_unused(new, table) for table in metadata.sorted_tables):
            raise SetupError(f"The database {target} holds a desk already. Name an empty one.")
        counts = {table.name: _copy(old, new, table) for table in metadata.sorted_tables}
    target.state.hash_key = None
    return counts


def _is_unused(tx: Transaction, table: Table) -> bool:
    """Return whether the table holds only what a new database starts with."""
    added: dict[str, Any] = {"conversations": ConversationRow.id != DESK, "facts": FactRow.name != "hash_key"}
    return not tx.exec(select(table).where(added.get(table.name, true())).limit(1)).first()


def _copy(old: Transaction, new: Transaction, table: Table) -> int:
    new.run(delete(table))
    rows, count = old.stream(select(table)), 0
    # A file may be 10 MB.
    while batch := [row._asdict() for row in islice(rows, 1 if table is table_of(FileRow) else _BATCH)]:
        new.connection.execute(insert(table), batch)
        count += len(batch)
    if new.postgres and (serial := table.autoincrement_column) is not None:
        new.run(select(func.setval(func.pg_get_serial_sequence(table.name, serial.name), func.max(serial))))
    return count
