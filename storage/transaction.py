"""One transaction, with the few statements that SQLite and PostgreSQL spell differently.

Building a statement takes longer than running it. So those that every message needs are constants with `bindparam`.
"""

import hashlib
import hmac
import json
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, overload

from sqlalchemy import BigInteger, Connection, Executable, Result, ScalarResult, bindparam
from sqlalchemy.dialects import postgresql, sqlite
from sqlmodel import Session, func, literal, select
from sqlmodel.sql.expression import SelectOfScalar

from helpkin.storage.tables import FactRow, Row, table_of

NOTIFY_CHANNEL = "helpkin"
_FACT = select(FactRow.value).where(FactRow.name == bindparam("name"))


def lock_number(name: str) -> int:
    """Turn a name into the 64-bit number that identifies a PostgreSQL advisory lock."""
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest(), signed=True)


@dataclass
class ProcessState:
    """The values that all of one `Database`'s transactions share."""

    sender: str = field(default_factory=lambda: secrets.token_hex(8))
    """Tells this process's notifications from its peers'."""
    hash_key: bytes | None = field(default=None, repr=False)


class Transaction:
    def __init__(self, connection: Connection, state: ProcessState) -> None:
        self.connection, self._state = connection, state
        self.postgres = connection.dialect.name == "postgresql"

    @overload
    def exec[T](self, query: SelectOfScalar[T], /, **values: Any) -> ScalarResult[T]: ...
    @overload
    def exec(self, query: Executable, /, **values: Any) -> Result[*tuple[Any, ...]]: ...
    def exec(self, query: Executable, /, **values: Any) -> Any:
        """Run a query. One column gives plain values. Several, or a whole row class, give read-only named tuples."""
        result = self.connection.execute(query, values)
        return result.scalars() if len(result.keys()) == 1 else result

    def stream(self, query: Executable) -> Iterator[Any]:
        """Yield what `exec` would return, fetching a few rows at a time."""
        with closing(self.exec(query.execution_options(yield_per=100))) as result:
            yield from result

    def run(self, statement: Executable, /, **values: Any) -> int:
        """Execute a statement, and return how many rows it changed. `values` fill its parameters, or set columns."""
        return self.connection.execute(statement, values).rowcount

    @contextmanager
    def session(self) -> Iterator[Session]:
        """Open a session within this transaction, to load row objects and change them."""
        with Session(self.connection) as session, session.begin():
            yield session

    def add(self, table: type[Row], /, **columns: Any) -> bool:
        """Insert a row unless its key is taken. Return whether it was inserted."""
        return self.run(_insert_new(self.postgres, table), **columns) == 1

    def upsert(
        self, table: type[Row], *rows: Mapping[str, Any], unique: tuple[str, ...] = (), keeping: tuple[str, ...] = ()
    ) -> None:
        """Insert rows. Each replaces the row with its primary key, or with its `unique` columns, except `keeping`."""
        if rows:
            self.connection.execute(_upsert(self.postgres, table, unique, keeping), rows)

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
        return self.exec(_FACT, name=name).first()

    def set_fact(self, name: str, value: str) -> None:
        self.upsert(FactRow, {"name": name, "value": value})

    def hashed(self, name: str) -> str:
        """Hash a name with this desk's secret key."""
        key = self._state.hash_key or self.exec(_FACT, name="hash_key").one().encode()
        self._state.hash_key = key
        return hmac.digest(key, name.encode(errors="replace"), "sha256")[:16].hex()


@cache
def _insert_new(postgres: bool, kind: type[Row]) -> Executable:
    insert = (postgresql.insert if postgres else sqlite.insert)(table_of(kind)).inline()
    return insert.on_conflict_do_nothing().execution_options(preserve_rowcount=True)


@cache
def _upsert(postgres: bool, kind: type[Row], unique: tuple[str, ...], keeping: tuple[str, ...]) -> Executable:
    insert = (postgresql.insert if postgres else sqlite.insert)(table_of(kind)).inline()
    key = unique or tuple(column.name for column in table_of(kind).primary_key)
    replaced = {column.name: column for column in insert.excluded if column.name not in key + keeping}
    return insert.on_conflict_do_update(index_elements=key, set_=replaced)
