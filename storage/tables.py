"""The tables. `data` holds a whole model as JSON, and the other columns are there to find it by."""

from datetime import datetime
from decimal import Decimal
from typing import Any

from sqlalchemy import BigInteger, Index, LargeBinary, Text, text
from sqlmodel import Field, SQLModel

from helpkin.storage.columns import Dollars, Moment, Name, Serial

REVISION = "0003"
"""The migration that these tables match."""

metadata = SQLModel.metadata


def _column(kind: Any = Name, **options: Any) -> Any:
    return Field(sa_type=kind, **options)


def _serial() -> Any:
    return _column(Serial, primary_key=True)


def _where_set(table: str, column: str, *columns: str) -> Index:
    """Holds only the rows in which `column` is set, so it stays small however long the history grows."""
    where = text(f"{column} IS NOT NULL")
    return Index(f"ix_{table}_{column}", *(columns or [column]), sqlite_where=where, postgresql_where=where)


class FactRow(SQLModel, table=True):
    """Single values: the hash key, cursors, the articles' revision."""

    __tablename__ = "facts"
    name: str = _column(primary_key=True)
    value: str = _column(Text)


class ConversationRow(SQLModel, table=True):
    __tablename__ = "conversations"
    __table_args__ = (_where_set("conversations", "open_on"),)
    id: str = _column(primary_key=True)
    version: int
    person: str = _column(index=True)
    customer_id: str | None = _column()
    customer_email: str | None = _column()
    profile_email: str | None = _column()
    opened_at: datetime = _column(Moment)
    active_at: datetime = _column(Moment)
    open_on: str | None = _column()
    """Its platform, until it closes."""
    origin_channel: str | None = _column()
    home_channel: str | None = _column()
    home: str = _column()
    """The key of a place, the id of a thread, or nothing."""
    direct: str | None = _column(Text)
    """Its home, if that is the top level of a DM."""
    erased_at: datetime | None = _column(Moment)
    data: str = _column(Text)


class ThreadRow(SQLModel, table=True):
    __tablename__ = "threads"
    key: str = _column(primary_key=True)
    conversation: str = _column(index=True)
    platform: str = _column()
    channel: str = _column()
    data: str = _column(Text)


class EntryRow(SQLModel, table=True):
    __tablename__ = "journal"
    conversation: str = _column(primary_key=True)
    number: int = Field(primary_key=True)
    type: str = _column()
    at: datetime = _column(Moment)
    data: str = _column(Text)


class MatterRow(SQLModel, table=True):
    __tablename__ = "matters"
    __table_args__ = (_where_set("matters", "with_staff_since"), _where_set("matters", "staff_replied_at"))
    number: int = _serial()
    id: str = _column(unique=True)
    version: int
    conversation: str = _column(index=True)
    ticket: str | None = _column()
    opened_at: datetime = _column(Moment, index=True)
    ended_at: datetime | None = _column(Moment)
    ending: str | None = _column()
    intent: str | None = _column()
    priority: str = _column()
    with_staff_since: datetime | None = _column(Moment)
    """Set while it has an escalation."""
    escalated_for: str | None = _column()
    escalated_at: datetime | None = _column(Moment)
    replied_at: datetime | None = _column(Moment)
    staff_replied_at: datetime | None = _column(Moment)
    rating: int | None
    cost: Decimal = _column(Dollars)
    handoffs: str = _column()
    """Like `triage->billing,billing->returns`."""
    drafts_sent: int
    drafts_edited: int
    drafts_discarded: int
    unanswered: bool
    data: str = _column(Text)


class TicketRow(SQLModel, table=True):
    __tablename__ = "tickets"
    number: int = _serial()
    id: str = _column(unique=True)
    version: int
    conversation: str = _column(index=True)
    person: str = _column(index=True)
    customer_id: str | None = _column(index=True)
    status: str = _column()
    priority: str = _column()
    opened_at: datetime = _column(Moment)
    ended_at: datetime | None = _column(Moment)
    erased_at: datetime | None = _column(Moment)
    data: str = _column(Text)


class ActionRow(SQLModel, table=True):
    __tablename__ = "actions"
    __table_args__ = (_where_set("actions", "with_staff_since"),)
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
    with_staff_since: datetime | None = _column(Moment)
    """Set while it needs staff."""
    asked_at: datetime = _column(Moment, index=True)
    decided_at: datetime | None = _column(Moment)
    ended_at: datetime | None = _column(Moment)
    data: str = _column(Text)


class EntityRow(SQLModel, table=True):
    """Every kind of entity without a table of its own."""

    __tablename__ = "entities"
    kind: str = _column(primary_key=True)
    id: str = _column(primary_key=True)
    version: int
    conversation: str | None = _column(index=True)
    data: str = _column(Text)


class FileRow(SQLModel, table=True):
    __tablename__ = "files"
    id: str = _column(primary_key=True)
    conversation: str = _column(index=True)
    data: str = _column(Text)
    content: bytes = _column(LargeBinary)


class InboxRow(SQLModel, table=True):
    """A handled event leaves its key behind, to drop repeats."""

    __tablename__ = "inbox"
    __table_args__ = (
        _where_set("inbox", "due_at"),
        _where_set("inbox", "urgency", "conversation"),
        _where_set("inbox", "parked_at"),
        # A step names its event by number, so no number may come round again.
        {"sqlite_autoincrement": True},
    )
    number: int = _serial()
    key: str = _column(unique=True)
    conversation: str | None = _column()
    at: datetime = _column(Moment)
    due_at: datetime | None = _column(Moment)
    urgency: int | None
    """Like `due_at`, set until the event is consumed."""
    attempts: int
    parked_at: datetime | None = _column(Moment)
    data: str | None = _column(Text)


class OutboxRow(SQLModel, table=True):
    __tablename__ = "outbox"
    __table_args__ = (_where_set("outbox", "lane", "lane", "number"),)
    number: int = _serial()
    id: str = _column(unique=True)
    conversation: str = _column(index=True)
    lane: str | None = _column()
    """None once it is parked."""
    type: str = _column()
    by_agent: bool
    made_at: datetime = _column(Moment)
    due_at: datetime | None = _column(Moment)
    """None until it is postponed."""
    started_at: datetime | None = _column(Moment)
    failures: int
    error: str | None = _column()
    parked_at: datetime | None = _column(Moment)
    data: str = _column(Text)


class BindingRow(SQLModel, table=True):
    """Where an effect arrived."""

    __tablename__ = "bindings"
    id: str = _column(primary_key=True)
    conversation: str = _column(index=True)
    at: datetime | None = _column(Moment)
    data: str = _column(Text)


class ClaimRow(SQLModel, table=True):
    __tablename__ = "ledger"
    __table_args__ = (Index("ix_ledger_key", "key", "at", "amount"),)
    owner: str = _column(primary_key=True)
    key: str = _column(primary_key=True)
    """A keyed hash, since keys name people and addresses."""
    amount: int = _column(BigInteger)
    at: datetime = _column(Moment)
    lasting: bool
    """Its limit has no window, so only a release ends it."""


class TotalRow(SQLModel, table=True):
    """The sum of a key's claims from `since` on. Any row can be made again from the ledger."""

    __tablename__ = "totals"
    key: str = _column(primary_key=True)
    since: datetime = _column(Moment)
    amount: int = _column(BigInteger)


class RecordRow(SQLModel, table=True):
    """A shop's records. `key`, `customer` and `email` are in lower case."""

    __tablename__ = "records"
    __table_args__ = (
        Index("ix_records_customer", "customer", "sample", "kind"),
        _where_set("records", "email", "email", "sample", "kind"),
    )
    sample: bool = Field(primary_key=True)
    kind: str = _column(primary_key=True)
    key: str = _column(primary_key=True)
    id: str = _column()
    """As it was first spelled, since actions refer to it."""
    customer: str = _column()
    email: str | None = _column()
    data: str = _column(Text)


class ArticleRow(SQLModel, table=True):
    __tablename__ = "articles"
    origin: str = _column(primary_key=True)
    source: str = _column(primary_key=True)
    data: str = _column(Text)


class VectorRow(SQLModel, table=True):
    __tablename__ = "vectors"
    key: str = _column(primary_key=True)
    content: bytes = _column(LargeBinary)


actions = metadata.tables["actions"]
articles = metadata.tables["articles"]
bindings = metadata.tables["bindings"]
conversations = metadata.tables["conversations"]
entities = metadata.tables["entities"]
facts = metadata.tables["facts"]
files = metadata.tables["files"]
inbox = metadata.tables["inbox"]
journal = metadata.tables["journal"]
ledger = metadata.tables["ledger"]
matters = metadata.tables["matters"]
outbox = metadata.tables["outbox"]
records = metadata.tables["records"]
threads = metadata.tables["threads"]
tickets = metadata.tables["tickets"]
totals = metadata.tables["totals"]
vectors = metadata.tables["vectors"]
