"""Column types that behave the same on SQLite and PostgreSQL."""

from datetime import UTC, datetime
from decimal import Decimal

from sqlalchemy import BigInteger, DateTime, Dialect, Integer, Text, TypeDecorator

Serial = BigInteger().with_variant(Integer, "sqlite")
"""SQLite counts by itself only in a column of the type INTEGER."""


def folded(name: str) -> str:
    # Not `casefold`, which would take straße@ and strasse@ for one mailbox.
    return name.strip().lower()


class Moment(TypeDecorator[datetime]):
    """Read back in UTC."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        if value is None:
            return None
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)


class Name(TypeDecorator[str]):
    """Text that someone may have typed. PostgreSQL refuses the character NUL, even in a question."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "\N{SYMBOL FOR NULL}")


class Dollars(TypeDecorator[Decimal]):
    """Kept as billionths, since SQLite would add decimals up as floats."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: Decimal | None, dialect: Dialect) -> int | None:
        return None if value is None else round(value.scaleb(9))

    def process_result_value(self, value: int | None, dialect: Dialect) -> Decimal | None:
        return None if value is None else Decimal(value).scaleb(-9)
