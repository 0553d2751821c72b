"""Column types and comparisons that behave the same on SQLite and PostgreSQL."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from sqlalchemy import BigInteger, ColumnElement, DateTime, Dialect, Integer, Text, TypeDecorator
from sqlmodel import col

Serial = BigInteger().with_variant(Integer, "sqlite")
"""SQLite auto-increments only a column of the type INTEGER."""


def normalized(name: str) -> str:
    """Trim and lower-case an id or an email address, for comparing."""
    # Not `casefold`, which would take straße@ and strasse@ for one mailbox.
    return name.strip().lower()


def in_batches(column: Any, values: Iterable[Any], size: int = 500) -> Iterator[ColumnElement[bool]]:
    """Yield `column IN (…)` for a few values at a time, since a statement takes only so many."""
    listed = sorted(values)
    return (col(column).in_(listed[start : start + size]) for start in range(0, len(listed), size))


class UtcDateTime(TypeDecorator[datetime]):
    """A time that is stored and read back in UTC."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        if value is None:
            return None
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)


class NulSafeText(TypeDecorator[str]):
    """Text that someone may have typed. PostgreSQL refuses the character NUL, even in a query."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "\N{SYMBOL FOR NULL}")


class Dollars(TypeDecorator[Decimal]):
    """An amount stored as billionths, since SQLite would add decimals up as floats."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: Decimal | None, dialect: Dialect) -> int | None:
        return None if value is None else round(value.scaleb(9))

    def process_result_value(self, value: int | None, dialect: Dialect) -> Decimal | None:
        return None if value is None else Decimal(value).scaleb(-9)
