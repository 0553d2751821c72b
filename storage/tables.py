"""The tables. `data` holds a whole model as JSON, and the other columns copy the parts that queries need."""

from datetime import datetime
from decimal import Decimal
from typing import Any

from sqlalchemy import BigInteger, Index, LargeBinary, Table, Text, text
from sqlalchemy.orm import registry
from sqlmodel import Field, SQLModel

from helpkin.storage.columns import Dollars, NulSafeText, Serial, UtcDateTime

REVISION = "0003"
"""The migration that these tables match."""


class Row(SQLModel, registry=registry()):
    """The base of helpkin's tables. Its own registry keeps them apart from an extension's SQLModel tables."""


metadata = Row.metadata


def table_of(kind: type[Row]) -> Table:
    return metadata.tables[str(kind.__tablename__)]


def _column(kind: Any = NulSafeText, **options: Any) -> Any:
    return Field(sa_type=kind, **options)


def _serial() -> Any:
    return _column(Serial, primary_key=True)


def _partial_index(table: str, column: str, *columns: str) -> Index:
    """Index only the rows in which `column` is set, so the index stays small however long the history grows."""
    where = text(f"{column} IS NOT NULL")
    return Index(f"ix_{table}_{column}", *(columns or [column]), sqlite_where=where, postgresql_where=where)


class FactRow(Row, table=True):
    """Single values: the hash key, cursors, the articles' revision."""

    __tablename__ = "facts"
    name: str = _column(primary_key=True)
    value: str = _column(Text)


class ConversationRow(Row, table=True):
    __tablename__ = "conversations"
    __table_args__ = (_partial_index("conversations", "open_on"),)
    id: str = _column(primary_key=True)
    version: int
    person: str = _column(index=True)
    customer_id: str | None = _column()
    customer_email: str | None = _column()
    profile_email: str | None = _column()
    opened_at: datetime = _column(UtcDateTime)
    active_at: datetime = _column(UtcDateTime)
    open_on: str | None = _column()
    """The conversation's platform, or None once it is closed."""
    origin_channel: str | None = _column()
    home_channel: str | None = _column()
    home: str = _column()
    """The key of the address where replies go, the id of the effect that opens its thread, or empty."""
    direct: str | None = _column(Text)
    """The home address as JSON, if that is the top level of a DM."""
    erased_at: datetime | None = _column(UtcDateTime)
    data: str = _column(Text)


class ThreadRow(Row, table=True):
    __tablename__ = "threads"
    key: str = _column(primary_key=True)
    conversation: str = _column(index=True)
    platform: str = _column()
    channel: str = _column()
    data: str = _column(Text)


class EntryRow(Row, table=True):
    __tablename__ = "journal"
    conversation: str = _column(primary_key=True)
    number: int = Field(primary_key=True)
    type: str = _column()
    at: datetime = _column(UtcDateTime)
    data: str = _column(Text)


class MatterRow(Row, table=True):
    __tablename__ = "matters"
    __table_args__ = (_partial_index("matters", "with_staff_since"), _partial_index("matters", "staff_replied_at"))
    number: int = _serial()
    id: str = _column(unique=True)
    version: int
    conversation: str = _column(index=True)
    ticket: str | None = _column()
    opened_at: datetime = _column(UtcDateTime, index=True)
    ended_at: datetime | None = _column(UtcDateTime)
    ending: str | None = _column()
    intent: str | None = _column()
    priority: str = _column()
    with_staff_since: datetime | None = _column(UtcDateTime)
    """Set while the matter is escalated."""
    escalated_for: str | None = _column()
    escalated_at: datetime | None = _column(UtcDateTime)
    replied_at: datetime | None = _column(UtcDateTime)
    staff_replied_at: datetime | None = _column(UtcDateTime)
    rating: int | None
    cost: Decimal = _column(Dollars)
    handoffs: str = _column()
    """Like `triage->billing,billing->returns`."""
    drafts_sent: int
    drafts_edited: int
    drafts_discarded: int
    unanswered: bool
    data: str = _column(Text)


class TicketRow(Row, table=True):
    __tablename__ = "tickets"
    number: int = _serial()
    id: str = _column(unique=True)
    version: int
    conversation: str = _column(index=True)
    person: str = _column(index=True)
    customer_id: str | None = _column(index=True)
    status: str = _column()
    priority: str = _column()
    opened_at: datetime = _column(UtcDateTime)
    ended_at: datetime | None = _column(UtcDateTime)
    erased_at: datetime | None = _column(UtcDateTime)
    data: str = _column(Text)


class ActionRow(Row, table=True):
    __tablename__ = "actions"
    __table_args__ = (_partial_index("actions", "with_staff_since"),)
    number: int = _serial()
    id: str = _column(unique=True)
    version: int
    conversation: str = _column(index=True)
    matter: str = _column()
    customer: str = _column(index=True)
    """The keyed hash of the customer's id."""
    kind: str = _column()
    status: str = _column()
    reference: str = _column()
    record: str | None = _column(index=True)
    """The reference in lower case."""
    amount: int | None = _column(BigInteger)
    """In minor units."""
    currency: str | None = _column()
    automatic: bool
    denied: bool
    decider: str | None = _column()
    """The staff member who approved or denied it."""
    with_staff_since: datetime | None = _column(UtcDateTime)
    """Set while the action needs staff."""
    asked_at: datetime = _column(UtcDateTime, index=True)
    decided_at: datetime | None = _column(UtcDateTime)
    ended_at: datetime | None = _column(UtcDateTime)
    data: str = _column(Text)


class EntityRow(Row, table=True):
    """Every kind of entity without a table of its own."""

    __tablename__ = "entities"
    kind: str = _column(primary_key=True)
    id: str = _column(primary_key=True)
    version: int
    conversation: str | None = _column(index=True)
    data: str = _column(Text)


class FileRow(Row, table=True):
    __tablename__ = "files"
    id: str = _column(primary_key=True)
    conversation: str = _column(index=True)
    data: str = _column(Text)
    content: bytes = _column(LargeBinary)


class InboxRow(Row, table=True):
    """A handled event leaves its key behind, to drop repeats."""

    __tablename__ = "inbox"
    __table_args__ = (
        _partial_index("inbox", "due_at"),
        _partial_index("inbox", "urgency", "conversation"),
        _partial_index("inbox", "parked_at"),
        # A step names its event by number, so no number may come round again.
        {"sqlite_autoincrement": True},
    )
    number: int = _serial()
    key: str = _column(unique=True)
    conversation: str | None = _column()
    at: datetime = _column(UtcDateTime)
    due_at: datetime | None = _column(UtcDateTime)
    urgency: int | None
    """Like `due_at`, set until the event is consumed."""
    attempts: int
    parked_at: datetime | None = _column(UtcDateTime)
    data: str | None = _column(Text)


class OutboxRow(Row, table=True):
    __tablename__ = "outbox"
    __table_args__ = (_partial_index("outbox", "lane", "lane", "number"),)
    number: int = _serial()
    id: str = _column(unique=True)
    conversation: str = _column(index=True)
    lane: str | None = _column()
    """None once the effect is given up on."""
    type: str = _column()
    by_agent: bool
    made_at: datetime = _column(UtcDateTime)
    due_at: datetime | None = _column(UtcDateTime)
    """None if the effect may be sent at once."""
    started_at: datetime | None = _column(UtcDateTime)
    failures: int
    error: str | None = _column()
    parked_at: datetime | None = _column(UtcDateTime)
    data: str = _column(Text)


class BindingRow(Row, table=True):
    """The address at which an effect was delivered."""

    __tablename__ = "bindings"
    id: str = _column(primary_key=True)
    conversation: str = _column(index=True)
    at: datetime | None = _column(UtcDateTime)
    data: str = _column(Text)


class ReservationRow(Row, table=True):
    __tablename__ = "ledger"
    __table_args__ = (Index("ix_ledger_key", "key", "at", "amount"),)
    owner: str = _column(primary_key=True)
    key: str = _column(primary_key=True)
    """A keyed hash, since keys name people and addresses."""
    amount: int = _column(BigInteger)
    at: datetime = _column(UtcDateTime)
    lasting: bool
    """The limit has no time window, so only a release ends the reservation."""


class TotalRow(Row, table=True):
    """The sum of a key's reservations from `since` on. Any row can be made again from the ledger."""

    __tablename__ = "totals"
    key: str = _column(primary_key=True)
    since: datetime = _column(UtcDateTime)
    amount: int = _column(BigInteger)


class RecordRow(Row, table=True):
    """A shop's records. `key`, `customer` and `email` are in lower case."""

    __tablename__ = "records"
    __table_args__ = (
        Index("ix_records_customer", "customer", "sample", "kind"),
        _partial_index("records", "email", "email", "sample", "kind"),
    )
    sample: bool = Field(primary_key=True)
    kind: str = _column(primary_key=True)
    key: str = _column(primary_key=True)
    id: str = _column()
    """The id as it was first spelled, since actions refer to it."""
    customer: str = _column()
    email: str | None = _column()
    data: str = _column(Text)


class ArticleRow(Row, table=True):
    __tablename__ = "articles"
    origin: str = _column(primary_key=True)
    source: str = _column(primary_key=True)
    data: str = _column(Text)


class VectorRow(Row, table=True):
    __tablename__ = "vectors"
    key: str = _column(primary_key=True)
    content: bytes = _column(LargeBinary)
