"""One transaction, with the few statements that the two databases spell differently."""

import hashlib
import hmac
import json
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

from sqlalchemy import Connection, Executable, Table, bindparam, func, select
from sqlalchemy.dialects import postgresql, sqlite

from helpkin.storage.tables import facts

Values = Mapping[str, Any]
CHANNEL = "helpkin"

_FACT = select(facts.c.value).where(facts.c.name == bindparam("name"))
_LOCK = select(func.pg_advisory_xact_lock(bindparam("number", type_=postgresql.BIGINT)))
_NOTIFY = select(func.pg_notify(CHANNEL, bindparam("payload")))


def lock_number(name: str) -> int:
    """PostgreSQL names its advisory locks by 64 bits."""
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest(), signed=True)


def _insert(postgres: bool, table: Table) -> postgresql.Insert | sqlite.Insert:
    return postgresql.insert(table) if postgres else sqlite.insert(table)


@cache
def _adding(postgres: bool, table: Table) -> Executable:
    return _insert(postgres, table).inline().on_conflict_do_nothing().execution_options(preserve_rowcount=True)


@cache
def _replacing(postgres: bool, table: Table, unique: tuple[str, ...], keeping: tuple[str, ...]) -> Executable:
    statement, by = _insert(postgres, table).inline(), unique or tuple(column.name for column in table.primary_key)
    new = {column.name: column for column in statement.excluded if column.name not in by + keeping}
    return statement.on_conflict_do_update(index_elements=by, set_=new)


@dataclass
class Shared:
    """What all of one `Database`'s transactions know."""

    sender: str = field(default_factory=lambda: secrets.token_hex(8))
    """Tells this process's announcements from its peers'."""
    hash_key: bytes | None = field(default=None, repr=False)


class Tx:
    def __init__(self, connection: Connection, shared: Shared) -> None:
        self.connection = connection
        self.postgres = connection.dialect.name == "postgresql"
        self._shared = shared

    def rows(self, statement: Executable, **values: Any) -> Sequence[Any]:
        return self.connection.execute(statement, values).all()

    def stream(self, statement: Executable, **values: Any) -> Iterator[Any]:
        with self.connection.execute(statement, values, execution_options={"yield_per": 100}) as result:
            yield from result

    def column(self, statement: Executable, **values: Any) -> list[Any]:
        return [row[0] for row in self.rows(statement, **values)]

    def value(self, statement: Executable, **values: Any) -> Any:
        """The first value of the first row, or None."""
        rows = self.rows(statement, **values)
        return rows[0][0] if rows else None

    def run(self, statement: Executable, **values: Any) -> int:
        """Returns how many rows it changed."""
        return self.connection.execute(statement, values).rowcount

    def each(self, statement: Executable, rows: Sequence[Values]) -> None:
        if rows:
            self.connection.execute(statement, rows)

    def add(self, table: Table, row: Values) -> bool:
        """False if the row is there already."""
        return self.run(_adding(self.postgres, table), **row) == 1

    def put(
        self, table: Table, rows: Sequence[Values], *, unique: tuple[str, ...] = (), keeping: tuple[str, ...] = ()
    ) -> None:
        """Add or replace, by the primary key or by other `unique` columns."""
        self.each(_replacing(self.postgres, table, unique, keeping), rows)

    def lock(self, names: Iterable[str]) -> None:
        """Until the transaction ends. SQLite has one writer anyway."""
        if self.postgres:
            for number in sorted({lock_number(name) for name in names}):
                self.run(_LOCK, number=number)

    def announce(self, what: Literal["event", "effect"], names: Iterable[str]) -> None:
        """Tell the other processes, if this transaction commits."""
        if self.postgres:
            for name in dict.fromkeys(names):
                self.run(_NOTIFY, payload=json.dumps([self._shared.sender, what, name]))

    def fact(self, name: str) -> str | None:
        value: str | None = self.value(_FACT, name=name)
        return value

    def set_fact(self, name: str, value: str) -> None:
        self.put(facts, [{"name": name, "value": value}])

    def hashed(self, name: str) -> str:
        """The same for the same name, in this desk only."""
        key = self._shared.hash_key = self._shared.hash_key or self.value(_FACT, name="hash_key").encode()
        return hmac.digest(key, name.encode(errors="replace"), "sha256")[:16].hex()
