"""Finding a ticket's conversation, for callers that are in no conversation."""

from sqlmodel import col, select

from helpkin.storage.database import Database
from helpkin.storage.tables import MatterRow


async def talked_about_in(db: Database, ticket: str) -> str | None:
    """Find the conversation with an open matter about the ticket, preferring one that staff have."""
    query = select(MatterRow.conversation).where(MatterRow.ticket == ticket, col(MatterRow.ending).is_(None))
    query = query.order_by(col(MatterRow.with_staff_since).is_(None), col(MatterRow.opened_at).desc())
    return await db.read(lambda tx: tx.exec(query).first())
