"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

MOMENT = sa.DateTime(timezone=True)
SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    _state()
    _work()
    _queues()
    _content()


def _index(table: str, column: str, columns: list[str] | None = None, *, partial: bool = False) -> None:
    where = sa.text(f"{column} IS NOT NULL") if partial else None
    op.create_index(f"ix_{table}_{column}", table, columns or [column], sqlite_where=where, postgresql_where=where)


def _state() -> None:
    op.create_table("facts", sa.Column("name", sa.Text, primary_key=True), sa.Column("value", sa.Text, nullable=False))
    op.create_table(
        "conversations",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("person", sa.Text, nullable=False),
        sa.Column("customer_id", sa.Text),
        sa.Column("customer_email", sa.Text),
        sa.Column("profile_email", sa.Text),
        sa.Column("opened_at", MOMENT, nullable=False),
        sa.Column("active_at", MOMENT, nullable=False),
        sa.Column("open_on", sa.Text),
        sa.Column("origin_channel", sa.Text),
        sa.Column("home_channel", sa.Text),
        sa.Column("home", sa.Text, nullable=False),
        sa.Column("direct", sa.Text),
        sa.Column("erased_at", MOMENT),
        sa.Column("data", sa.Text, nullable=False),
    )
    _index("conversations", "open_on", partial=True)
    _index("conversations", "person")
    op.create_table(
        "threads",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("conversation", sa.Text, nullable=False),
        sa.Column("platform", sa.Text, nullable=False),
        sa.Column("channel", sa.Text, nullable=False),
        sa.Column("data", sa.Text, nullable=False),
    )
    _index("threads", "conversation")
    op.create_table(
        "journal",
        sa.Column("conversation", sa.Text, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("type", sa.Text, nullable=False),
        sa.Column("at", MOMENT, nullable=False),
        sa.Column("data", sa.Text, nullable=False),
    )
    op.create_table(
        "files",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("conversation", sa.Text, nullable=False),
        sa.Column("data", sa.Text, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    _index("files", "conversation")
    op.create_table(
        "entities",
        sa.Column("kind", sa.Text, primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("conversation", sa.Text),
        sa.Column("data", sa.Text, nullable=False),
    )
    _index("entities", "conversation")


def _work() -> None:
    op.create_table(
        "matters",
        sa.Column("number", SERIAL, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("conversation", sa.Text, nullable=False),
        sa.Column("ticket", sa.Text),
        sa.Column("opened_at", MOMENT, nullable=False),
        sa.Column("ended_at", MOMENT),
        sa.Column("ending", sa.Text),
        sa.Column("intent", sa.Text),
        sa.Column("priority", sa.Text, nullable=False),
        sa.Column("with_staff_since", MOMENT),
        sa.Column("escalated_for", sa.Text),
        sa.Column("escalated_at", MOMENT),
        sa.Column("replied_at", MOMENT),
        sa.Column("staff_replied_at", MOMENT),
        sa.Column("rating", sa.Integer),
        sa.Column("cost", sa.BigInteger, nullable=False),
        sa.Column("handoffs", sa.Text, nullable=False),
        sa.Column("drafts_sent", sa.Integer, nullable=False),
        sa.Column("drafts_edited", sa.Integer, nullable=False),
        sa.Column("drafts_discarded", sa.Integer, nullable=False),
        sa.Column("unanswered", sa.Boolean, nullable=False),
        sa.Column("data", sa.Text, nullable=False),
    )
    _index("matters", "conversation")
    _index("matters", "opened_at")
    _index("matters", "staff_replied_at", partial=True)
    _index("matters", "with_staff_since", partial=True)
    op.create_table(
        "tickets",
        sa.Column("number", SERIAL, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("conversation", sa.Text, nullable=False),
        sa.Column("person", sa.Text, nullable=False),
        sa.Column("customer_id", sa.Text),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("priority", sa.Text, nullable=False),
        sa.Column("opened_at", MOMENT, nullable=False),
        sa.Column("ended_at", MOMENT),
        sa.Column("erased_at", MOMENT),
        sa.Column("data", sa.Text, nullable=False),
    )
    _index("tickets", "conversation")
    _index("tickets", "customer_id")
    _index("tickets", "person")
    op.create_table(
        "actions",
        sa.Column("number", SERIAL, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("conversation", sa.Text, nullable=False),
        sa.Column("matter", sa.Text, nullable=False),
        sa.Column("customer", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("reference", sa.Text, nullable=False),
        sa.Column("amount", sa.BigInteger),
        sa.Column("currency", sa.Text),
        sa.Column("automatic", sa.Boolean, nullable=False),
        sa.Column("denied", sa.Boolean, nullable=False),
        sa.Column("decider", sa.Text),
        sa.Column("with_staff_since", MOMENT),
        sa.Column("asked_at", MOMENT, nullable=False),
        sa.Column("decided_at", MOMENT),
        sa.Column("ended_at", MOMENT),
        sa.Column("data", sa.Text, nullable=False),
    )
    _index("actions", "asked_at")
    _index("actions", "conversation")
    _index("actions", "customer")
    _index("actions", "with_staff_since", partial=True)


def _queues() -> None:
    op.create_table(
        "inbox",
        sa.Column("number", SERIAL, primary_key=True),
        sa.Column("key", sa.Text, nullable=False, unique=True),
        sa.Column("conversation", sa.Text),
        sa.Column("at", MOMENT, nullable=False),
        sa.Column("due_at", MOMENT),
        sa.Column("urgency", sa.Integer),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("parked_at", MOMENT),
        sa.Column("data", sa.Text),
        sqlite_autoincrement=True,
    )
    _index("inbox", "due_at", partial=True)
    _index("inbox", "parked_at", partial=True)
    _index("inbox", "urgency", ["conversation"], partial=True)
    op.create_table(
        "outbox",
        sa.Column("number", SERIAL, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("conversation", sa.Text, nullable=False),
        sa.Column("lane", sa.Text),
        sa.Column("type", sa.Text, nullable=False),
        sa.Column("by_agent", sa.Boolean, nullable=False),
        sa.Column("made_at", MOMENT, nullable=False),
        sa.Column("due_at", MOMENT),
        sa.Column("started_at", MOMENT),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("error", sa.Text),
        sa.Column("parked_at", MOMENT),
        sa.Column("data", sa.Text, nullable=False),
    )
    _index("outbox", "conversation")
    _index("outbox", "lane", ["lane", "number"], partial=True)
    op.create_table(
        "bindings",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("conversation", sa.Text, nullable=False),
        sa.Column("data", sa.Text, nullable=False),
    )
    _index("bindings", "conversation")
    op.create_table(
        "ledger",
        sa.Column("owner", sa.Text, primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("amount", sa.BigInteger, nullable=False),
        sa.Column("at", MOMENT, nullable=False),
        sa.Column("lasting", sa.Boolean, nullable=False),
    )
    _index("ledger", "key", ["key", "at", "amount"])
    op.create_table(
        "totals",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("since", MOMENT, nullable=False),
        sa.Column("amount", sa.BigInteger, nullable=False),
    )


def _content() -> None:
    op.create_table(
        "records",
        sa.Column("sample", sa.Boolean, primary_key=True),
        sa.Column("kind", sa.Text, primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("customer", sa.Text, nullable=False),
        sa.Column("email", sa.Text),
        sa.Column("data", sa.Text, nullable=False),
    )
    _index("records", "customer", ["customer", "sample", "kind"])
    _index("records", "email", ["email", "sample", "kind"], partial=True)
    op.create_table("performed", sa.Column("id", sa.Text, primary_key=True), sa.Column("data", sa.Text, nullable=False))
    op.create_table(
        "articles",
        sa.Column("origin", sa.Text, primary_key=True),
        sa.Column("source", sa.Text, primary_key=True),
        sa.Column("data", sa.Text, nullable=False),
    )
    op.create_table(
        "vectors", sa.Column("key", sa.Text, primary_key=True), sa.Column("content", sa.LargeBinary, nullable=False)
    )
