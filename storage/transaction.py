"""A sqlmodel session, with the few statements that SQLite and PostgreSQL spell differently."""

import hashlib
import hmac
import json
import secrets
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

from sqlalchemy import BigInteger, Engine, Executable
from sqlalchemy.dialects import postgresql, sqlite
from sqlmodel import Session, func, literal, select

from helpkin.storage.tables import FactRow, Row, table_of

NOTIFY_CHANNEL = "helpkin"


def lock_number(name: str) -> int:
    """Turn a name into the 64-bit number that identifies a PostgreSQL advisory lock."""
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest(), signed=True)


@dataclass
class ProcessState:
    """The values that all of one `Database`'s transactions share."""

    sender: str = field(default_factory=lambda: secrets.token_hex(8))
    """Tells this process's notifications from its peers'."""
    hash_key: bytes | None = field(default=None, repr=False)


class Transaction(Session):
    """`run`, `insert_new` and `upsert` write at once, and do not refresh row objects that were loaded before."""

    def __init__(self, engine: Engine, state: ProcessState) -> None:
        super().__init__(engine, expire_on_commit=False)
        self.postgres = engine.dialect.name == "postgresql"
        self._state = state

    def stream(self, statement: Any) -> Iterator[Any]:
        """Yield what `exec` would return, fetching a few rows at a time."""
        with self.exec(statement, execution_options={"yield_per": 100}) as result:
            yield from result

    def run(self, statement: Executable, **values: Any) -> int:
        """Execute a statement, and return how many rows it changed. An update sets the columns in `values`."""
        self.flush()
        return self.connection().execute(statement, values).rowcount

    def insert_new(self, row: Row) -> bool:
        """Insert the row unless its key is taken. Return whether it was inserted."""
        insert = (postgresql.insert if self.postgres else sqlite.insert)(type(row)).inline()
        return self.run(insert.on_conflict_do_nothing().execution_options(preserve_rowcount=True), **row.values()) == 1

    def upsert(self, rows: Sequence[Row], *, unique: tuple[str, ...] = (), keeping: tuple[str, ...] = ()) -> None:
        """Insert rows of one table. Each replaces the row with its primary key, or with its `unique` columns."""
        if rows:
            self.flush()
            statement = _upsert(self.postgres, type(rows[0]), unique, keeping)
            self.connection().execute(statement, [row.values() for row in rows])

    def lock(self, names: Iterable[str]) -> None:
        """Lock these names, always in one order, until the transaction ends. SQLite has one writer anyway."""
        if self.postgres:
            for number in sorted({lock_number(name) for name in names}):
                self.run(select(func.pg_advisory_xact_lock(literal(number, BigInteger))))

    def notify(self, what: Literal["event", "effect"], names: Iterable[str]) -> None:
        """Wake the other processes for these conversations or lanes, if this transaction commits."""
        if self.postgres:
            for name in dict.fromkeys(names):
                self.run(select(func.pg_notify(NOTIFY_CHANNEL, json.dumps([self._state.sender, what, name]))))

    def fact(self, name: str) -> str | None:
        return self.exec(select(FactRow.value).where(FactRow.name == name)).first()

    def set_fact(self, name: str, value: str) -> None:
        self.upsert([FactRow(name=name, value=value)])

    def hashed(self, name: str) -> str:
        """Hash a name with this desk's secret key."""
        key = self._state.hash_key or self.get_one(FactRow, "hash_key").value.encode()
        self._state.hash_key = key
        return hmac.digest(key, name.encode(errors="replace"), "sha256")[:16].hex()


@cache
def _upsert(postgres: bool, kind: type[Row], unique: tuple[str, ...], keeping: tuple[str, ...]) -> Executable:
    insert = (postgresql.insert if postgres else sqlite.insert)(table_of(kind)).inline()
    key = unique or tuple(column.name for column in table_of(kind).primary_key)
    replaced = {column.name: column for column in insert.excluded if column.name not in key + keeping}
    return insert.on_conflict_do_update(index_elements=key, set_=replaced)
