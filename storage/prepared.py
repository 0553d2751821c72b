"""Prebuilt statements, compiled once and run straight on SQLite's driver.

SQLAlchemy's bookkeeping around a small statement costs several times what SQLite spends on it.
"""

import sqlite3
from collections import namedtuple
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

from sqlalchemy import Executable
from sqlalchemy.dialects import sqlite

from helpkin.storage.engines import driver_of
from helpkin.storage.transaction import Tx, Values

_DIALECT = sqlite.dialect()


def _row_type(names: list[str]) -> Any:
    return namedtuple("Row", names, rename=True)


class _Prepared:
    def __init__(self, statement: Any, names: tuple[str, ...]) -> None:
        compiled = statement.compile(dialect=_DIALECT, column_keys=list(names))
        binds = [(name, compiled.binds[name]) for name in compiled.positiontup]
        self.sql: str = compiled.string
        if any(bind.expanding for _, bind in binds):
            raise TypeError("The text of a statement with IN (…) depends on its values. Use `Database.transaction`.")
        self._constants = {name: bind.value for name, bind in binds if not bind.required}
        self._writers = [(name, bind.type.dialect_impl(_DIALECT).bind_processor(_DIALECT)) for name, bind in binds]
        columns = getattr(statement, "exported_columns", ())
        self._readers = [column.type.dialect_impl(_DIALECT).result_processor(_DIALECT, None) for column in columns]
        self._row = _row_type([str(column.key) for column in columns])

    def arguments(self, values: Values) -> list[Any]:
        given = {**self._constants, **values} if self._constants else values
        return [value if (value := given[name]) is None or not write else write(value) for name, write in self._writers]

    def row(self, raw: Sequence[Any]) -> Any:
        return self._row(*[read(one) if read else one for read, one in zip(self._readers, raw, strict=True)])


_prepared = lru_cache(512)(_Prepared)


class PreparedTx(Tx):
    """For statements that were built once, since it knows them by identity."""

    @cached_property
    def driver(self) -> sqlite3.Connection:
        return driver_of(self.connection)

    def rows(self, statement: Executable, **values: Any) -> Sequence[Any]:
        prepared = _prepared(statement, tuple(values))
        return list(map(prepared.row, self.driver.execute(prepared.sql, prepared.arguments(values)).fetchall()))

    def run(self, statement: Executable, **values: Any) -> int:
        prepared = _prepared(statement, tuple(values))
        return self.driver.execute(prepared.sql, prepared.arguments(values)).rowcount

    def each(self, statement: Executable, rows: Sequence[Values]) -> None:
        if rows:
            prepared = _prepared(statement, tuple(rows[0]))
            self.driver.executemany(prepared.sql, map(prepared.arguments, rows))
