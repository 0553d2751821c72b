"""Finding a record's owner and a ticket's conversation, for callers that are in no conversation."""

from sqlalchemy import bindparam
from sqlmodel import col, select

from helpkin.storage.columns import normalized
from helpkin.storage.database import Database
from helpkin.storage.tables import MatterRow, RecordRow, table_of

r = table_of(RecordRow).c
_OWNER = (
    select(r.customer)
    .where(r.sample == bindparam("sample"), r.key == bindparam("key"))
    .where((r.kind == "order") | (r.kind == "invoice"))
    .order_by(r.kind.desc())
)


async def owner_of(db: Database, sample: bool, reference: str) -> str | None:
    owner: str | None = await db.read(
        lambda tx: tx.connection.scalar(_OWNER, {"sample": sample, "key": normalized(reference)})
    )
    return owner


async def talked_about_in(db: Database, ticket: str) -> str | None:
    """Find the conversation with an open matter about the ticket, preferring one that staff have."""
    query = select(MatterRow.conversation).where(MatterRow.ticket == ticket, col(MatterRow.ending).is_(None))
    query = query.order_by(col(MatterRow.with_staff_since).is_(None), col(MatterRow.opened_at).desc())
    return await db.read(lambda tx: tx.exec(query).first())
